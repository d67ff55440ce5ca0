/* The messages of path MTU discovery: ICMP "fragmentation needed" and ICMPv6 "packet too big". */
#pragma once

#include "parse/transport.h"

#define ICMP_HEADER_SIZE 8
/* The type and the code. */
#define ICMP_FRAGMENTATION_NEEDED 0x0304
#define ICMPV6_PACKET_TOO_BIG 0x0200
/* The size limits of an IP packet with an error message (RFC 1812, 4.3.2.3; RFC 4443, 2.4). */
#define MAX_ICMP_ERROR_SIZE 576
#define MAX_ICMPV6_ERROR_SIZE 1280
/* The first byte of an IPv4 header without options. */
#define IPV4_VERSION_AND_MIN_LENGTH 0x45

INLINE u32 get_min_ip_header_size(enum family family)
{
	return family == IPV4 ? IPV4_HEADER_SIZE : IPV6_HEADER_SIZE;
}

/* Returns whether the fixed IP header names ICMP as the next protocol. */
INLINE bool is_icmp(const struct packet *packet, const struct link *link)
{
	const u8 *header = packet->data + link->network_offset;

	if (header + get_min_ip_header_size(link->family) > packet->data_end)
		return false;
	return link->family == IPV4 ? header[IPV4_PROTOCOL_OFFSET] == PROTOCOL_ICMP :
				      header[IPV6_PROTOCOL_OFFSET] == PROTOCOL_ICMPV6;
}

/* Returns whether the IP `header` has no options, is no fragment, and fits an error message. */
INLINE bool is_valid_error_header(const u8 *header, enum family family)
{
	u32 min_size = 2 * get_min_ip_header_size(family) + ICMP_HEADER_SIZE;
	u32 size;

	if (family == IPV6) {
		size = IPV6_HEADER_SIZE + load_be16(header + IPV6_LENGTH_OFFSET);
		return header[0] >> 4 == 6 && size >= min_size && size <= MAX_ICMPV6_ERROR_SIZE;
	}
	size = load_be16(header + IPV4_LENGTH_OFFSET);
	return header[0] == IPV4_VERSION_AND_MIN_LENGTH && size >= min_size &&
	       size <= MAX_ICMP_ERROR_SIZE &&
	       !(load_be16(header + IPV4_FRAGMENT_FIELD_OFFSET) &
		 (IPV4_MORE_FRAGMENTS | IPV4_FRAGMENT_OFFSET_MASK));
}

/*
 * Returns whether `packet` is a "too big" message about a packet that its own destination sent, and
 * sets `*quoted_destination` to where that packet went. It accepts only the form that routers send,
 * so that no receiver can take the packet for anything else.
 */
INLINE bool parse_too_big(const struct packet *packet, const struct link *link,
			  struct address *quoted_destination)
{
	enum family family = link->family;
	u32 header_size = get_min_ip_header_size(family);
	const u8 *header = packet->data + link->network_offset;
	const u8 *message = header + header_size;
	alignas(8) u8 quoted_header[IPV6_HEADER_SIZE];
	struct packet quoted = { .data = quoted_header, .data_end = quoted_header + header_size };
	struct link quoted_link = { .family = family };
	struct address destination, quoted_source;

	if (message + ICMP_HEADER_SIZE > packet->data_end ||
	    load_be16(message) !=
		    (family == IPV4 ? ICMP_FRAGMENTATION_NEEDED : ICMPV6_PACKET_TOO_BIG) ||
	    !is_icmp(packet, link) || !is_valid_error_header(header, family) ||
	    parse_address(packet, link, DESTINATION, &destination))
		return false;
	if (packet_copy(packet->context, link->network_offset + header_size + ICMP_HEADER_SIZE,
			quoted_header, header_size) ||
	    quoted_header[0] >> 4 != (family == IPV4 ? 4 : 6) ||
	    parse_address(&quoted, &quoted_link, SOURCE, &quoted_source) ||
	    parse_address(&quoted, &quoted_link, DESTINATION, quoted_destination))
		return false;
	return quoted_source.high == destination.high && quoted_source.low == destination.low;
}
