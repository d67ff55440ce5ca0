/* The XDP entry point, which filters ingress traffic. */
typedef struct xdp_md hook_context;
#define DIRECTION INGRESS

#include "dns_reply.h"
#include "verdict.h"

INLINE long packet_copy(void *context, u32 offset, void *to, u32 size)
{
	return bpf_xdp_load_bytes(context, offset, to, size);
}

INLINE long packet_store(void *context, u32 offset, const void *from, u32 size)
{
	return bpf_xdp_store_bytes(context, offset, (void *)from, size);
}

INLINE u32 get_packet_length(struct xdp_md *context)
{
	return bpf_xdp_get_buff_len(context);
}

INLINE u32 get_ifindex(struct xdp_md *context)
{
	return context->ingress_ifindex;
}

SEC("xdp.frags")
int bloomwall(struct xdp_md *context)
{
	struct packet packet = packet_from_context(context, 0);
	struct verdict verdict;

	if (unlikely(!is_program_active()))
		return XDP_PASS;
	packet.length = packet.data_end - packet.data;
	verdict = classify_packet(&packet);
	update_counters(&packet, verdict);
	if (verdict.reason == PASSED)
		return XDP_PASS;
	switch (reply_to_drop(context, verdict.reason)) {
	case REPLY_TO_SOURCE:
		return XDP_TX;
	case REPLY_TO_DESTINATION:
		return XDP_PASS;
	default:
		return XDP_DROP;
	}
}

char LICENSE[] SEC("license") = "GPL";
