/* Parses an IP header, with its options or extension headers, up to the transport header. */
#pragma once

#include "parse/ip.h"

#define IPV4_HEADER_SIZE 20
#define IPV4_FRAGMENT_FIELD_OFFSET 6
#define IPV4_TTL_OFFSET 8
#define IPV4_PROTOCOL_OFFSET 9
#define IPV4_CHECKSUM_OFFSET 10
#define IPV4_MORE_FRAGMENTS 0x2000
#define IPV4_FRAGMENT_OFFSET_MASK 0x1fff
#define IPV6_PROTOCOL_OFFSET 6
#define IPV6_HOP_LIMIT_OFFSET 7
#define IPV6_MORE_FRAGMENTS 0x0001
#define IPV6_FRAGMENT_OFFSET_MASK 0xfff8
#define MAX_EXTENSION_HEADERS 8
/* An upper bound on the offset of any payload. */
#define HEADERS_LIMIT 32768

/* IP protocol numbers. The kernel and libc headers that define IPPROTO_* conflict. */
enum protocol {
	PROTOCOL_HOP_BY_HOP = 0,
	PROTOCOL_ICMP = 1,
	PROTOCOL_TCP = 6,
	PROTOCOL_UDP = 17,
	PROTOCOL_ROUTING = 43,
	PROTOCOL_FRAGMENT = 44,
	PROTOCOL_AUTHENTICATION = 51,
	PROTOCOL_ICMPV6 = 58,
	PROTOCOL_OPTIONS = 60,
};

struct transport {
	u32 offset;
	u32 end; /* offset of the end of the IP packet, excluding link-layer padding */
	u8 protocol;
	bool is_first_fragment;
};

/*
 * Returns the end offset of an IP packet whose length field `length` counts from offset `start`.
 * The field is 0 in a GSO packet that is too long for it.
 */
INLINE u32 get_ip_end(const struct packet *packet, u32 start, u16 length)
{
	return length ? start + length : packet->length;
}

/* Fills `transport` from the IPv4 header at offset `start`. */
INLINE enum parse_result parse_ipv4(const struct packet *packet, u32 start,
				    struct transport *transport)
{
	const u8 *header = packet->data + start;
	u32 size, fragment;

	if (header + IPV4_HEADER_SIZE > packet->data_end)
		return PARSE_MALFORMED;
	size = (header[0] & 0xf) * 4;
	fragment = load_be16(header + IPV4_FRAGMENT_FIELD_OFFSET);
	if (header[0] >> 4 != 4 || size < IPV4_HEADER_SIZE)
		return PARSE_MALFORMED;
	transport->offset = start + size;
	transport->end = get_ip_end(packet, start, load_be16(header + IPV4_LENGTH_OFFSET));
	transport->protocol = header[IPV4_PROTOCOL_OFFSET];
	transport->is_first_fragment = fragment & IPV4_MORE_FRAGMENTS;
	return fragment & IPV4_FRAGMENT_OFFSET_MASK ? PARSE_OTHER : PARSE_OK;
}

INLINE bool is_extension_header(u8 protocol)
{
	constexpr u64 extension_headers =
		1ULL << PROTOCOL_HOP_BY_HOP | 1ULL << PROTOCOL_ROUTING | 1ULL << PROTOCOL_FRAGMENT |
		1ULL << PROTOCOL_AUTHENTICATION | 1ULL << PROTOCOL_OPTIONS;

	return protocol < 64 && extension_headers >> protocol & 1;
}

/* Advances transport->offset and transport->protocol past the IPv6 extension headers. */
INLINE enum parse_result skip_extension_headers(const struct packet *packet,
						struct transport *transport)
{
#pragma GCC unroll 1
	for (int i = 0; i < MAX_EXTENSION_HEADERS; i++) {
		alignas(4) u8 header[4];
		u32 unit = transport->protocol == PROTOCOL_AUTHENTICATION ? 4 : 8;

		if (packet_copy(packet->context, transport->offset, header, sizeof(header)))
			return PARSE_MALFORMED;
		if (transport->protocol == PROTOCOL_FRAGMENT) {
			if (load_be16(header + 2) & IPV6_FRAGMENT_OFFSET_MASK)
				return PARSE_OTHER;
			transport->is_first_fragment = header[3] & IPV6_MORE_FRAGMENTS;
			unit = 0;
		}
		transport->offset += 8 + header[1] * unit;
		transport->offset = erase_bounds(transport->offset, packet->length);
		transport->protocol = header[0];
		if (!is_extension_header(transport->protocol))
			return PARSE_OK;
	}
	return PARSE_MALFORMED;
}

/* Fills `transport` from the IPv6 header at offset `start`. */
INLINE enum parse_result parse_ipv6(const struct packet *packet, u32 start,
				    struct transport *transport)
{
	const u8 *header = packet->data + start;

	if (header + IPV6_HEADER_SIZE > packet->data_end || header[0] >> 4 != 6)
		return PARSE_MALFORMED;
	transport->offset = start + IPV6_HEADER_SIZE;
	transport->end =
		get_ip_end(packet, transport->offset, load_be16(header + IPV6_LENGTH_OFFSET));
	transport->protocol = header[IPV6_PROTOCOL_OFFSET];
	if (likely(!is_extension_header(transport->protocol)))
		return PARSE_OK;
	return skip_extension_headers(packet, transport);
}

/*
 * Fills `transport`. Returns PARSE_OTHER for a non-first fragment, and PARSE_MALFORMED for an
 * invalid header or a packet that is shorter than its length field.
 */
INLINE enum parse_result parse_transport(const struct packet *packet, const struct link *link,
					 struct transport *transport)
{
	enum parse_result result;

	*transport = (struct transport){};
	if (link->family == IPV4)
		result = parse_ipv4(packet, link->network_offset, transport);
	else
		result = parse_ipv6(packet, link->network_offset, transport);
	if (result == PARSE_OK &&
	    (transport->offset > transport->end || transport->end > packet->length))
		return PARSE_MALFORMED;
	return result;
}
