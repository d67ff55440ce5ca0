/*
 * The exact table of single addresses. A bucket is one cache line. Slots are sorted by hash, and
 * the hash selects the home bucket, so a lookup is a branchless search of one bucket, and
 * occasionally of the following ones.
 *
 * The hash is a permutation, so it is stored instead of the address. Its top bits are implied by
 * the bucket, which frees those bits of the slot for the list index:
 *
 *	IPv4	16 slots per bucket:  hash << list_bits | list (4 bytes)
 *	IPv6	 4 slots per bucket:  the same in 8 bytes, and the low half of the address
 *
 * Without their top bits, slots are compared by serial number arithmetic: by the sign of their
 * difference.
 */
#pragma once

#include "shared/cache_lines.h"

#define IPV4_BUCKET_SLOTS 16
#define IPV6_BUCKET_SLOTS 4
/* The maximum distance, in buckets, between an entry and its home bucket. */
#define MAX_OVERFLOW_DISTANCE 7

/* Returns the keyed 32-bit permutation of `address`. */
INLINE u32 permute_ipv4(const struct hash_key *key, u32 address)
{
	address ^= (u32)key->xor_mask;
	address = (address ^ address >> 16) * 0x7feb352d + (u32)key->multiplier1;
	return (address ^ address >> 15) * 0x846ca68b;
}

/*
 * Extends `permuted` to a 64-bit hash. The permutation stays in the upper half, which selects the
 * bucket; the lower half has the additional bits that a filter needs.
 */
INLINE u64 widen_ipv4_hash(const struct hash_key *key, u32 permuted)
{
	u64 mixed = permuted * key->multiplier2;

	return (u64)permuted << 32 | (u32)(mixed ^ mixed >> 32);
}

/* Returns the hash of `address` for the host filter and the host table. */
INLINE u64 hash_host(const struct hash_key *key, enum family family, struct address address)
{
	if (family == IPV4)
		return widen_ipv4_hash(key, permute_ipv4(key, address.high >> 32));
	return hash_word(key, address.high ^ hash_word(key, address.low));
}

/*
 * One binary search step: returns `slots` + `count` if the first `count` slots are all lower than
 * `target`, and otherwise `slots`. It multiplies instead of masking with 0 or -1, because newer
 * verifiers fork on the two values of such a mask and then explore every search path.
 */
INLINE const u32 *skip_lower_ipv4_slots(const u32 *slots, u32 count, u32 target)
{
	u64 is_lower = (slots[count - 1] - target) >> 31;

	barrier_var(is_lower);
	return slots + is_lower * count;
}

/* Like skip_lower_ipv4_slots(), for 64-bit slots. */
INLINE const u64 *skip_lower_ipv6_slots(const u64 *slots, u32 count, u64 target)
{
	u64 is_lower = (slots[count - 1] - target) >> 63;

	barrier_var(is_lower);
	return slots + is_lower * count;
}

/* Returns slot - `target` for the first slot >= `target`, or a negative value if there is none. */
INLINE s64 search_ipv4_bucket(const union cache_line *cache_line, u32 target)
{
	const u32 *slot = cache_line->words32;

#pragma GCC unroll 4
	for (u32 count = IPV4_BUCKET_SLOTS / 2; count; count /= 2)
		slot = skip_lower_ipv4_slots(slot, count, target);
	return (s32)(*slot - target);
}

/* Like search_ipv4_bucket(), and stores the low address half of that slot in `*low`. */
INLINE s64 search_ipv6_bucket(const union cache_line *cache_line, u64 target, u64 *low)
{
	const u64 *slot = skip_lower_ipv6_slots(skip_lower_ipv6_slots(cache_line->words, 2, target),
						1, target);

	*low = slot[IPV6_BUCKET_SLOTS];
	return (s64)(*slot - target);
}

/* Returns the list index of `address`, or MATCH_NONE. `hash` is its hash_host(). */
INLINE int hosts_find(const struct tables *tables, enum family family, struct address address,
		      u64 hash)
{
	const struct host_table *hosts = &tables->addresses[family].hosts;
	u32 home_bucket = hosts->first_cache_line + hash_to_index(hash, hosts->bucket_count);
	u64 target = (family == IPV4 ? hash >> 32 : hash) << hosts->list_bits;

	NO_UNROLL
	for (u32 overflow = 0; overflow <= MAX_OVERFLOW_DISTANCE; overflow++) {
		const union cache_line *cache_line = get_cache_line(tables, home_bucket + overflow);
		u64 low = 0;
		s64 distance;

		if (!cache_line)
			break;
		distance = family == IPV4 ? search_ipv4_bucket(cache_line, target) :
					    search_ipv6_bucket(cache_line, target, &low);
		if (likely(distance >= 0))
			return distance >> hosts->list_bits || low != address.low ? MATCH_NONE :
										    (int)distance;
	}
	return MATCH_NONE;
}
