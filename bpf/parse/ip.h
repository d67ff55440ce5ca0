/* The addresses of an IPv4 or IPv6 header. */
#pragma once

#include "parse/link.h"

#define IPV4_LENGTH_OFFSET 2
#define IPV4_SOURCE_OFFSET 12
#define IPV6_HEADER_SIZE 40
#define IPV6_LENGTH_OFFSET 4
#define IPV6_SOURCE_OFFSET 8

enum endpoint {
	SOURCE,
	DESTINATION,
};

/*
 * Reads the `endpoint` address into `*address`. It needs no other header field, so a packet with a
 * truncated or invalid header is still classified by its address.
 */
INLINE enum parse_result parse_address(const struct packet *packet, const struct link *link,
				       enum endpoint endpoint, struct address *address)
{
	const u8 *header = packet->data + link->network_offset;

	if (link->family == IPV4) {
		const u8 *field = header + IPV4_SOURCE_OFFSET + 4 * (size_t)endpoint;

		if (field + 4 > packet->data_end)
			return PARSE_MALFORMED;
		*address = (struct address){ (u64)load_be32(field) << 32, 0 };
	} else {
		const u8 *field = header + IPV6_SOURCE_OFFSET + 16 * (size_t)endpoint;

		if (field + 16 > packet->data_end)
			return PARSE_MALFORMED;
		*address = (struct address){ load_be64(field), load_be64(field + 8) };
	}
	return PARSE_OK;
}

/*
 * Returns whether the IP length field shows that the packet ends within packet->length. A field of
 * 0 means that the length does not fit it. parse_address() must have succeeded.
 */
INLINE bool is_ip_packet_within_length(const struct packet *packet, const struct link *link)
{
	const u8 *header = packet->data + link->network_offset;
	u32 start = link->network_offset + (link->family == IPV4 ? 0 : IPV6_HEADER_SIZE);
	u32 length = load_be16(header +
			       (link->family == IPV4 ? IPV4_LENGTH_OFFSET : IPV6_LENGTH_OFFSET));

	return length && start + length <= packet->length;
}
