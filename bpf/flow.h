/*
 * The flow table: parser state that persists between TCP segments.
 *
 * It is set-associative. Most segments belong to no stored flow, which one cache line of tags
 * shows. A flow uses memory from flow_store() until flow_delete(); an expired flow keeps its memory
 * until its way is reused.
 */
#pragma once

#include "maps.h"
#include "parse/ip.h"
#include "parse/payload.h"
#include "parse/stream.h"
#include "shared/filter_bits.h"

#define FLOW_BUCKETS 1024
#define FLOW_WAYS 8
#define NO_WAY FLOW_WAYS
/* A tick is about 1 ms. The timeout exceeds TCP's maximum retransmission interval of 120 s. */
#define FLOW_TICK_SHIFT 20
#define FLOW_TIMEOUT_TICKS (130 * 1000000000ULL >> FLOW_TICK_SHIFT)

/* A connection can have one flow of each kind. The kind is the lowest bit of a flow ID. */
enum flow_kind {
	FLOW_PARSING, /* inside a message, or after a DNS message that spanned segments */
	FLOW_BLOCKED, /* just after a blocked name, whose last byte must never pass */
};

struct flow {
	u64 id;
	u32 start_sequence; /* where parsing started */
	u32 next_sequence;  /* of the first unparsed byte */
	struct stream stream;
};

struct flow_bucket {
	u32 tags[FLOW_WAYS]; /* 0 if the way is free */
	u32 last_seen[FLOW_WAYS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, FLOW_BUCKETS);
	__type(key, u32);
	__type(value, struct flow_bucket);
} flow_tags SEC(".maps");

/*
 * The key is a bucket and way of flow_tags, so CPUs that race for a way can lose a flow but cannot
 * leak an element.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, FLOW_BUCKETS *FLOW_WAYS);
	__type(key, u32);
	__type(value, struct flow);
} flows SEC(".maps");

/*
 * Returns the ID of the connection's FLOW_PARSING flow, from its addresses and `ports`.
 * parse_transport() must have validated the IP header.
 */
INLINE u64 flow_compute_id(const struct packet *packet, const struct link *link, u32 ports)
{
	const u8 *header = packet_get_pointer(packet, link->network_offset);
	const unaligned_u64 *words = (const unaligned_u64 *)(header + IPV6_SOURCE_OFFSET);
	u64 hash = rehash(get_control()->flow_seed ^ ports);

	if (link->family == IPV4) {
		if (header + IPV4_SOURCE_OFFSET + 8 <= packet->data_end)
			hash = rehash(hash ^ *(const unaligned_u64 *)(header + IPV4_SOURCE_OFFSET));
	} else if ((const u8 *)(words + 4) <= packet->data_end) {
		for (int i = 0; i < 4; i++)
			hash = rehash(hash ^ words[i]);
	}
	return rehash(hash) & ~(u64)FLOW_BLOCKED;
}

/* Returns the tag of flow `id`, which is never 0. */
INLINE u32 flow_get_tag(u64 id)
{
	return id | 2;
}

/* Returns the key in `flows` for way `way` of the bucket of `id`. */
INLINE u32 flow_get_map_key(u64 id, u32 way)
{
	return hash_to_index(id, FLOW_BUCKETS) * FLOW_WAYS + way;
}

/* Returns the bucket of `id`, or nullptr if the program does not match names. */
INLINE struct flow_bucket *flow_get_bucket(u64 id)
{
	u32 index = hash_to_index(id, FLOW_BUCKETS);

	return get_settings()->reads_names ? bpf_map_lookup_elem(&flow_tags, &index) : nullptr;
}

/* Returns false if the connection with the FLOW_PARSING ID `id` has no flow of either kind. */
INLINE bool flow_may_exist(u64 id)
{
	const struct flow_bucket *bucket = flow_get_bucket(id);

	if (!bucket)
		return false;
#pragma GCC unroll 8
	for (u32 way = 0; way < FLOW_WAYS; way++)
		if (unlikely((bucket->tags[way] & ~FLOW_BLOCKED) == flow_get_tag(id)))
			return true;
	return false;
}

INLINE u32 flow_get_current_tick(void)
{
	return bpf_ktime_get_ns() >> FLOW_TICK_SHIFT;
}

/* Returns the age of `way` in ticks, plus 1, since another CPU may have stored a later `now`. */
INLINE u32 flow_get_age(const struct flow_bucket *bucket, u32 way, u32 now)
{
	return now + 1 - bucket->last_seen[way];
}

/* Returns the way whose tag matches `id`, or NO_WAY. */
__noinline u32 flow_search_bucket(u64 id)
{
	const struct flow_bucket *bucket = flow_get_bucket(id);

	if (!bucket)
		return NO_WAY;
#pragma GCC unroll 8
	for (u32 way = 0; way < FLOW_WAYS; way++)
		if (bucket->tags[way] == flow_get_tag(id))
			return way;
	return NO_WAY;
}

/*
 * flow_search_bucket() with the range of its result hidden. clang would otherwise infer the range
 * and remove bounds checks that the verifier needs.
 */
INLINE u32 flow_find_way(u64 id)
{
	u32 way = flow_search_bucket(id);

	barrier_var(way);
	return way;
}

/* Returns flow `id`, or nullptr if it is absent or expired. */
INLINE const struct flow *flow_find(u64 id)
{
	const struct flow_bucket *bucket = flow_get_bucket(id);
	u32 way = flow_find_way(id);
	const struct flow *flow;

	if (!bucket || way == NO_WAY ||
	    flow_get_age(bucket, way % FLOW_WAYS, flow_get_current_tick()) > FLOW_TIMEOUT_TICKS)
		return nullptr;
	flow = bpf_map_lookup_elem(&flows, &(u32){ flow_get_map_key(id, way) });
	return flow && flow->id == id ? flow : nullptr;
}

/* Copies flow `id`. Returns false if another CPU reused `from` for a different flow meanwhile. */
INLINE bool flow_copy(struct flow *to, const struct flow *from, u64 id)
{
	*to = *from;
	barrier();
	return from->id == id;
}

/* Deletes flow `id` if it exists. Returns 0. */
__noinline int flow_delete(u64 id)
{
	struct flow_bucket *bucket = flow_get_bucket(id);
	u32 way = flow_find_way(id);

	if (!bucket || way == NO_WAY)
		return 0;
	bpf_map_delete_elem(&flows, &(u32){ flow_get_map_key(id, way) });
	bucket->tags[way % FLOW_WAYS] = 0;
	return 0;
}

/*
 * Returns the way for the new flow `id`: any free or expired way, or else the oldest one in the
 * half of the bucket that belongs to the flow's kind. A flood of incomplete ClientHellos thus
 * cannot evict a blocked flow, nor the reverse. An eviction counts the packet as FLOWS_FULL.
 */
INLINE u32 flow_choose_way(const struct flow_bucket *bucket, u64 id, u32 now, u32 packet_length)
{
	u32 preferred_half = (id & FLOW_BLOCKED) * FLOW_WAYS / 2;
	u64 oldest = 0;

#pragma GCC unroll 8
	for (u32 i = 0; i < FLOW_WAYS; i++) {
		u32 way = i ^ preferred_half;
		u64 age = flow_get_age(bucket, way, now);

		if (!bucket->tags[way] || age > FLOW_TIMEOUT_TICKS)
			return way;
		if (i < FLOW_WAYS / 2)
			oldest = max(oldest, age * FLOW_WAYS + way);
	}
	count_packet(FLOWS_FULL, packet_length);
	return oldest % FLOW_WAYS;
}

/* Inserts or replaces `flow`. `packet_length` is for the FLOWS_FULL counter. */
INLINE void flow_store(const struct flow *flow, u32 packet_length)
{
	struct flow_bucket *bucket = flow_get_bucket(flow->id);
	u32 way, now;

	if (!bucket)
		return;
	now = flow_get_current_tick();
	way = flow_find_way(flow->id);
	if (way == NO_WAY)
		way = flow_choose_way(bucket, flow->id, now, packet_length);
	if (bpf_map_update_elem(&flows, &(u32){ flow_get_map_key(flow->id, way) }, flow, BPF_ANY)) {
		count_packet(FLOWS_FULL, packet_length);
		return;
	}
	bucket->last_seen[way % FLOW_WAYS] = now;
	bucket->tags[way % FLOW_WAYS] = flow_get_tag(flow->id);
}
