/*
 * Rewrites a blocked DNS datagram into an NXDOMAIN response, in place.
 *
 * The frame keeps its size, and the bytes after the response become padding. Trimming them needs a
 * helper that changes packet pointers, and on newer kernels a program that contains such a call
 * cannot attach to the dispatcher of libxdp 1.3.
 */
#pragma once

#include "name_match.h"
#include "nxdomain.h"

#define PPPOE_LENGTH_OFFSET 4

enum dns_reply_action {
	REPLY_NONE,
	REPLY_TO_SOURCE,      /* the packet was a query: send the reply back */
	REPLY_TO_DESTINATION, /* the packet was a response: let the rewritten packet pass */
};

struct reply_scratch {
	struct nxdomain reply;
	u8 zeroes[512];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct reply_scratch);
} reply_scratch SEC(".maps");

/*
 * Writes `size` bytes from `from` at packet offset `offset`. Returns 0 or a negative error. The
 * entry point's file defines it.
 */
INLINE long packet_store(void *context, u32 offset, const void *from, u32 size);

/* Returns the network-order one's complement sum of `seed` and `size` bytes, a multiple of 4. */
INLINE u16 compute_checksum(u8 *bytes, u32 size, u32 seed)
{
	u32 sum = bpf_csum_diff(nullptr, 0, (__be32 *)bytes, size, seed);

	sum = (sum >> 16) + (u16)sum;
	return (sum >> 16) + sum;
}

/* Returns the sum of the pseudo-header and the first `udp_bytes` bytes of the UDP datagram. */
INLINE u16 compute_udp_checksum(struct nxdomain *reply, enum family family, u32 udp_bytes)
{
	return compute_checksum(nxdomain_get_address(reply, family, SOURCE),
				get_family_bits(family) / 4 + udp_bytes,
				bpf_htons(PROTOCOL_UDP) +
					*(unaligned_u16 *)(reply->udp + UDP_LENGTH_OFFSET));
}

/*
 * Copies into `reply` the IP and UDP headers, the DNS message up to `question_end`, and the bytes
 * where an OPT record is expected. Returns false if the packet is too short.
 */
INLINE bool load_question(void *context, const struct name_scratch *scratch, struct nxdomain *reply,
			  enum family family, u32 question_end)
{
	const struct payload *payload = &scratch->payload;
	u32 opt_offset;

	if (packet_copy(context, scratch->link.network_offset,
			nxdomain_get_ip_header(reply, family), get_ip_header_size(family)) ||
	    packet_copy(context, payload->offset - UDP_HEADER_SIZE, reply->udp,
			UDP_HEADER_SIZE + question_end))
		return false;
	store_be64(reply->dns + question_end, 0);
	opt_offset = nxdomain_is_for_query(reply) ? question_end : payload->size - EDNS_SIZE;
	return payload->size < question_end + EDNS_SIZE ||
	       !packet_copy(context, payload->offset + opt_offset, reply->dns + question_end,
			    EDNS_SIZE);
}

/*
 * Swaps the MAC addresses if `is_query`. Returns false on failure, or if either address is
 * multicast or broadcast.
 */
INLINE bool rewrite_mac_addresses(void *context, bool is_query)
{
	alignas(2) u8 addresses[2 * ETH_ALEN];

	if (packet_copy(context, 0, addresses, sizeof(addresses)) ||
	    (addresses[0] | addresses[ETH_ALEN]) & 1)
		return false;
	swap_halves(addresses, ETH_ALEN);
	return !is_query || !packet_store(context, 0, addresses, sizeof(addresses));
}

/*
 * Overwrites the IP packet with the `size` bytes at `packet`, and zeroes the rest of the original
 * datagram. Returns false on failure.
 */
INLINE bool store_reply(void *context, const struct name_scratch *scratch, const u8 *packet,
			u32 size, const struct reply_scratch *buffers)
{
	u32 start = scratch->link.network_offset, end = start + size;
	u32 pppoe = scratch->link.pppoe_offset;
	u32 padding_size = scratch->payload.offset + scratch->payload.size - end;
	u16 pppoe_length = bpf_htons(end - pppoe - PPPOE_HEADER_SIZE);

	if (padding_size)
		packet_store(context, end, buffers->zeroes,
			     clamp_copy_size(padding_size, sizeof(buffers->zeroes)));
	if (pppoe)
		packet_store(context, pppoe + PPPOE_LENGTH_OFFSET, &pppoe_length, 2);
	return !packet_store(context, start, packet, size);
}

/* Builds the reply in `buffers`, and writes it over the packet. `family` is a constant. */
INLINE enum dns_reply_action write_nxdomain_reply(void *context, const struct name_scratch *scratch,
						  struct reply_scratch *buffers, enum family family)
{
	struct nxdomain *reply = &buffers->reply;
	unaligned_u16 *checksum = (unaligned_u16 *)(reply->udp + UDP_CHECKSUM_OFFSET);
	u32 question_end = dns_get_question_end(&scratch->query.name), udp_size;
	u8 *ip = nxdomain_get_ip_header(reply, family);
	bool is_query, is_offloaded;

	if (!load_question(context, scratch, reply, family, question_end) ||
	    !nxdomain_should_reply(reply, family))
		return REPLY_NONE;
	is_query = nxdomain_is_for_query(reply);
	if (get_settings()->has_link_header && !rewrite_mac_addresses(context, is_query))
		return REPLY_NONE;
	/*
	 * With checksum offload, a local sender sums only the pseudo-header. A device later adds
	 * the rest, even to an skb that the egress hook redirects to ingress.
	 */
	is_offloaded = (DIRECTION == EGRESS || !is_query) &&
		       *checksum == compute_udp_checksum(reply, family, 0);
	if (is_query)
		nxdomain_swap_endpoints(reply, family);

	udp_size = UDP_HEADER_SIZE + nxdomain_write_dns(reply, question_end);
	nxdomain_write_headers(reply, family, udp_size);
	if (family == IPV4)
		*(unaligned_u16 *)(ip + IPV4_CHECKSUM_OFFSET) =
			~compute_checksum(ip, IPV4_HEADER_SIZE, 0);
	if (is_offloaded)
		*checksum = compute_udp_checksum(reply, family, 0);
	else
		*checksum =
			(u16)~compute_udp_checksum(reply, family, round_up(udp_size, 4)) ?: 0xffff;

	if (!store_reply(context, scratch, ip, get_ip_header_size(family) + udp_size, buffers))
		return REPLY_NONE;
	count_packet(ANSWERED_DNS, scratch->length);
	return is_query ? REPLY_TO_SOURCE : REPLY_TO_DESTINATION;
}

/* Rewrites the DNS datagram that name_scratch describes. Returns an enum dns_reply_action. */
__noinline int reply_with_nxdomain(hook_context *context)
{
	const struct name_scratch *scratch =
		get_settings()->answers_dns ? get_name_scratch() : nullptr;
	struct reply_scratch *buffers =
		scratch ? bpf_map_lookup_elem(&reply_scratch, &(u32){ 0 }) : nullptr;

	if (!buffers || scratch->payload.protocol != PROTOCOL_UDP)
		return REPLY_NONE;
	if (scratch->link.family == IPV4)
		return write_nxdomain_reply(context, scratch, buffers, IPV4);
	return write_nxdomain_reply(context, scratch, buffers, IPV6);
}

/* Rewrites a packet with the drop verdict `reason` into a reply, if the settings ask for one. */
INLINE enum dns_reply_action reply_to_drop(hook_context *context, enum counter reason)
{
	return !LEAN && get_settings()->answers_dns && reason == DROPPED_DNS ?
		       reply_with_nxdomain(context) :
		       REPLY_NONE;
}
