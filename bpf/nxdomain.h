/*
 * Builds an NXDOMAIN response, as a complete IP packet, from the headers and the question of a DNS
 * datagram.
 */
#pragma once

#include "parse/dns.h"
#include "parse/ip.h"
#include "parse/payload.h"

#define DNS_FLAGS_OFFSET 2
#define DNS_ADDITIONALS_OFFSET 10
#define DNS_RESPONSE 0x8000
#define DNS_OPCODE 0x7800
#define DNS_RECURSION_DESIRED 0x0100
#define DNS_RECURSION_AVAILABLE 0x0080
#define DNS_CHECKING_DISABLED 0x0010
#define DNS_RESPONSE_CODE 0x000f
#define DNS_NXDOMAIN 3

/* An OPT record without options (RFC 6891, 6.1.2). */
#define EDNS_SIZE 11
#define EDNS_TYPE 41
#define EDNS_FLAGS_OFFSET 7
#define EDNS_DNSSEC_OK 0x8000
#define EDNS_PAYLOAD_SIZE 1232ULL

#define IPV4_DONT_FRAGMENT 0x4000
#define REPLY_HOP_LIMIT 64

/* The IP header is right-aligned in `ip`, so the addresses always directly precede `udp`. */
struct nxdomain {
	u8 ip[IPV6_HEADER_SIZE];
	u8 udp[UDP_HEADER_SIZE];
	u8 dns[U8_VALUE_COUNT + 48]; /* the longest question, an OPT record and a word of zeroes */
};

INLINE u32 get_ip_header_size(enum family family)
{
	return family == IPV4 ? IPV4_HEADER_SIZE : IPV6_HEADER_SIZE;
}

INLINE u8 *nxdomain_get_ip_header(struct nxdomain *reply, enum family family)
{
	return reply->udp - get_ip_header_size(family);
}

/* Returns a pointer to the source or destination address in the IP header of `reply`. */
INLINE u8 *nxdomain_get_address(struct nxdomain *reply, enum family family, enum endpoint endpoint)
{
	return reply->udp - (2 - endpoint) * get_family_bits(family) / 8;
}

/* Returns whether `address`, in network byte order, is neither unspecified nor multicast. */
INLINE bool is_unicast(const u8 *address, enum family family)
{
	if (family == IPV4)
		return address[0] && address[0] < 224;
	return address[0] != 0xff && (load_be64(address) || load_be64(address + 8));
}

/* Returns whether the datagram that was copied into `reply` is a query, not a response. */
INLINE bool nxdomain_is_for_query(const struct nxdomain *reply)
{
	return !(load_be16(reply->dns + DNS_FLAGS_OFFSET) & DNS_RESPONSE);
}

/* Returns true for a standard query to port 53, or a response from it, between unicast hosts. */
INLINE bool nxdomain_should_reply(struct nxdomain *reply, enum family family)
{
	u16 source = load_be16(reply->udp), destination = load_be16(reply->udp + 2);

	return (nxdomain_is_for_query(reply) ? destination : source) == DNS_PORT && source &&
	       !(load_be16(reply->dns + DNS_FLAGS_OFFSET) & DNS_OPCODE) &&
	       is_unicast(nxdomain_get_address(reply, family, SOURCE), family) &&
	       is_unicast(nxdomain_get_address(reply, family, DESTINATION), family);
}

/*
 * Returns whether the datagram is a server's NXDOMAIN with no more content than one that is built
 * here. parse_dns_datagram() must have filled `name`.
 */
INLINE bool is_minimal_nxdomain(const struct payload *payload, struct name *name)
{
	const u8 *header = get_wire_name(name) - DNS_HEADER_SIZE;
	u16 flags = load_be16(header + DNS_FLAGS_OFFSET);
	u64 counts = load_be64(header + DNS_QUESTIONS_OFFSET), has_edns = counts & 1;

	return (flags & (DNS_RESPONSE | DNS_OPCODE | DNS_RESPONSE_CODE)) ==
		       (DNS_RESPONSE | DNS_NXDOMAIN) &&
	       counts == (1ULL << 48 | has_edns) && payload->ports >> 16 == DNS_PORT &&
	       payload->size == dns_get_question_end(name) + has_edns * EDNS_SIZE;
}

/* Swaps the two adjacent fields of `half_size` bytes (an even number) at `pair`. */
INLINE void swap_halves(u8 *pair, u32 half_size)
{
	for (u32 offset = 0; offset < half_size; offset += 2) {
		unaligned_u16 *first = (unaligned_u16 *)(pair + offset);
		unaligned_u16 *second = (unaligned_u16 *)(pair + half_size + offset);
		u16 saved = *first;

		*first = *second;
		*second = saved;
	}
}

/* Swaps the addresses and the ports, and resets the hop limit. */
INLINE void nxdomain_swap_endpoints(struct nxdomain *reply, enum family family)
{
	swap_halves(nxdomain_get_address(reply, family, SOURCE), get_family_bits(family) / 8);
	swap_halves(reply->udp, 2);
	nxdomain_get_ip_header(reply,
			       family)[family == IPV4 ? IPV4_TTL_OFFSET : IPV6_HOP_LIMIT_OFFSET] =
		REPLY_HOP_LIMIT;
}

/*
 * Rewrites the DNS message in `reply`, and returns its new size. The bytes at `question_end` may be
 * the original's OPT record. If so, the response has one too, or the resolver would stop using EDNS
 * with this server.
 */
INLINE u32 nxdomain_write_dns(struct nxdomain *reply, u32 question_end)
{
	u8 *opt = reply->dns + question_end;
	u16 flags = load_be16(reply->dns + DNS_FLAGS_OFFSET);
	bool has_edns =
		load_be16(reply->dns + DNS_ADDITIONALS_OFFSET) && load_be32(opt) >> 8 == EDNS_TYPE;
	u64 dnssec_ok = load_be16(opt + EDNS_FLAGS_OFFSET) & EDNS_DNSSEC_OK;

	flags &= DNS_RECURSION_DESIRED | DNS_CHECKING_DISABLED;
	store_be16(reply->dns + DNS_FLAGS_OFFSET,
		   flags | DNS_RESPONSE | DNS_RECURSION_AVAILABLE | DNS_NXDOMAIN);
	store_be64(reply->dns + DNS_QUESTIONS_OFFSET, 1ULL << 48 | has_edns);
	store_be64(opt,
		   has_edns ? (u64)EDNS_TYPE << 40 | EDNS_PAYLOAD_SIZE << 24 | dnssec_ok >> 8 : 0);
	store_be64(opt + 8, 0);
	return question_end + has_edns * EDNS_SIZE;
}

/*
 * Updates the IP and UDP headers for a datagram of `udp_size` bytes. IPv4 options and IPv6
 * extension headers are omitted, and the checksums are set to 0.
 */
INLINE void nxdomain_write_headers(struct nxdomain *reply, enum family family, u32 udp_size)
{
	u8 *ip = nxdomain_get_ip_header(reply, family);

	if (family == IPV4) {
		ip[0] = 4 << 4 | IPV4_HEADER_SIZE / 4;
		store_be16(ip + IPV4_LENGTH_OFFSET, IPV4_HEADER_SIZE + udp_size);
		store_be16(ip + IPV4_FRAGMENT_FIELD_OFFSET, IPV4_DONT_FRAGMENT);
		store_be16(ip + IPV4_CHECKSUM_OFFSET, 0);
	} else {
		store_be16(ip + IPV6_LENGTH_OFFSET, udp_size);
		ip[IPV6_PROTOCOL_OFFSET] = PROTOCOL_UDP;
	}
	store_be16(reply->udp + UDP_LENGTH_OFFSET, udp_size);
	store_be16(reply->udp + UDP_CHECKSUM_OFFSET, 0);
}
