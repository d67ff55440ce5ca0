/*
 * BPF_PROG_TEST_RUN repeats one packet, which would keep its table entries in the CPU cache. The
 * driver therefore writes the next key of a ring into the packet, and tail-calls the subject:
 * bloomwall, or one of the baseline programs below.
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "shared/types.h"

#define RING_KEY_COUNT (1 << 21)
#define MAX_KEY_SIZE 16
#define MAX_KEY_OFFSET 2048
#define IPV4_DESTINATION (ETH_HLEN + offsetof(struct iphdr, daddr))

struct baseline_counter {
	u64 packets;
	u64 bytes;
};

/* driver.py maps this struct and depends on its layout. */
struct {
	u32 key_offset;
	u32 starts_new_flow;
	u64 cursor;
	struct baseline_counter passed, dropped;
	alignas(CACHE_LINE_SIZE) u8 ring[RING_KEY_COUNT * MAX_KEY_SIZE];
} shared;

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u32);
} subject SEC(".maps");

/* driver.py sets the key size, value size and capacity of these three maps. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
} hash SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
} trie SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_BLOOM_FILTER);
	__uint(map_extra, 5);
} bloom SEC(".maps");

INLINE int run_subject(struct xdp_md *context, u32 key_size)
{
	u8 *data = (u8 *)(long)context->data, *end = (u8 *)(long)context->data_end;
	u8 *key = data + shared.key_offset % MAX_KEY_OFFSET;
	u64 cursor = shared.cursor++;
	const u8 *next_key = shared.ring + cursor % RING_KEY_COUNT * key_size;

	if (key + key_size > end || data + IPV4_DESTINATION + sizeof(u32) > end)
		return XDP_ABORTED;
	if (key_size == sizeof(u32)) {
		*(u32 *)key = *(const u32 *)next_key;
	} else {
		((u64 *)key)[0] = ((const u64 *)next_key)[0];
		((u64 *)key)[1] = ((const u64 *)next_key)[1];
	}
	if (shared.starts_new_flow)
		*(u32 *)(data + IPV4_DESTINATION) = cursor;
	bpf_tail_call(context, &subject, 0);
	return XDP_ABORTED;
}

SEC("xdp.frags")
int drive_4(struct xdp_md *context)
{
	return run_subject(context, 4);
}

SEC("xdp.frags")
int drive_16(struct xdp_md *context)
{
	return run_subject(context, 16);
}

struct source {
	u32 prefix_length;
	u32 words[4];
};

/* Minimal parser: no VLAN tags, PPPoE or header validation. Returns false for non-IP frames. */
INLINE bool parse_source(struct xdp_md *context, struct source *source)
{
	void *end = (void *)(long)context->data_end;
	struct ethhdr *ethernet = (void *)(long)context->data;
	struct ipv6hdr *ipv6 = (void *)(ethernet + 1);
	struct iphdr *ipv4 = (void *)(ethernet + 1);

	if ((void *)(ipv4 + 1) > end)
		return false;
	if (ethernet->h_proto == bpf_htons(ETH_P_IP)) {
		*source = (struct source){ 32, { ipv4->saddr } };
		return true;
	}
	if (ethernet->h_proto != bpf_htons(ETH_P_IPV6) || (void *)(ipv6 + 1) > end)
		return false;
	source->prefix_length = 128;
	__builtin_memcpy(source->words, ipv6->saddr.in6_u.u6_addr32, sizeof(source->words));
	return true;
}

INLINE int count_verdict(struct xdp_md *context, bool listed)
{
	struct baseline_counter *counter = listed ? &shared.dropped : &shared.passed;

	counter->packets++;
	counter->bytes += context->data_end - context->data;
	return listed ? XDP_DROP : XDP_PASS;
}

SEC("xdp.frags")
int baseline_floor(struct xdp_md *context)
{
	struct source source;

	return count_verdict(context, !parse_source(context, &source));
}

SEC("xdp.frags")
int baseline_hash(struct xdp_md *context)
{
	struct source source;

	return count_verdict(context, parse_source(context, &source) &&
					      bpf_map_lookup_elem(&hash, source.words));
}

SEC("xdp.frags")
int baseline_trie(struct xdp_md *context)
{
	struct source source;

	return count_verdict(context,
			     parse_source(context, &source) && bpf_map_lookup_elem(&trie, &source));
}

SEC("xdp.frags")
int baseline_bloom(struct xdp_md *context)
{
	struct source source;

	return count_verdict(context, parse_source(context, &source) &&
					      !bpf_map_peek_elem(&bloom, source.words));
}

/* The Bloom map has no batch update, so this program inserts each key of the ring. */
SEC("xdp.frags")
int fill_bloom(struct xdp_md *context)
{
	struct source source;

	return count_verdict(context, parse_source(context, &source) &&
					      !bpf_map_push_elem(&bloom, source.words, BPF_ANY));
}

SEC("xdp.frags")
int drop_all(struct xdp_md *context)
{
	return count_verdict(context, true);
}

char LICENSE[] SEC("license") = "GPL";
