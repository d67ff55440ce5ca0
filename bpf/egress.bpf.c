/* The TC entry point, which filters egress traffic. */
typedef struct __sk_buff hook_context;
#define DIRECTION EGRESS

#include "dns_reply.h"
#include "verdict.h"

#include <linux/pkt_cls.h>

/* The maximum offset of the end of the IP header: Ethernet, VLAN tags, PPPoE and IPv6. */
#define MAX_HEADERS_SIZE \
	(ETH_HLEN + MAX_VLAN_TAGS * VLAN_TAG_SIZE + PPPOE_HEADER_SIZE + 2 + IPV6_HEADER_SIZE)

INLINE long packet_copy(void *context, u32 offset, void *to, u32 size)
{
	return bpf_skb_load_bytes(context, offset, to, size);
}

INLINE long packet_store(void *context, u32 offset, const void *from, u32 size)
{
	return bpf_skb_store_bytes(context, offset, from, size, BPF_F_INVALIDATE_HASH);
}

INLINE u32 get_packet_length(struct __sk_buff *skb)
{
	return skb->len;
}

INLINE u32 get_ifindex(struct __sk_buff *skb)
{
	return skb->ifindex;
}

/*
 * Returns whether the headers up to the destination address are in the linear data. That holds for
 * the local stack, but not necessarily for a packet socket or a virtual machine.
 */
INLINE bool has_linear_headers(const struct packet *packet)
{
	struct address address;
	struct link link;
	enum parse_result result = parse_link(packet, get_settings()->has_link_header, &link);

	if (result == PARSE_OK)
		result = parse_address(packet, &link, DESTINATION, &address);
	return result != PARSE_MALFORMED;
}

SEC("tc")
int bloomwall(struct __sk_buff *skb)
{
	struct packet packet = packet_from_context(skb, skb->len);
	struct verdict verdict;

	if (unlikely(!has_linear_headers(&packet)))
		bpf_skb_pull_data(skb, min(skb->len, MAX_HEADERS_SIZE));
	packet = packet_from_context(skb, skb->len);
	verdict = classify_packet(&packet);
	update_counters(&packet, verdict);
	/* Not TC_ACT_OK, which would skip later TC filters. */
	if (verdict.reason == PASSED)
		return TC_ACT_UNSPEC;
	switch (reply_to_drop(skb, verdict.reason)) {
	case REPLY_TO_SOURCE:
		return bpf_redirect(skb->ifindex, BPF_F_INGRESS);
	case REPLY_TO_DESTINATION:
		return TC_ACT_UNSPEC;
	default:
		return TC_ACT_SHOT;
	}
}

char LICENSE[] SEC("license") = "GPL";
