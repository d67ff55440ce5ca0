/*
 * A small Bloom filter in `control` that lets most packets skip the live table, whose map lookups
 * are more expensive. Its bits are inverted: each /24 or /64 that an entry overlaps clears two
 * bits. A zeroed prefilter therefore excludes nothing, and deleting an entry need not update it.
 */
#pragma once

#include "shared/types.h"

#define LIVE_PREFILTER_ORDER 11
#define LIVE_PREFILTER_WORDS (1 << LIVE_PREFILTER_ORDER)

struct live_prefilter {
	u64 excluded[FAMILIES][LIVE_PREFILTER_WORDS];
};

/* Returns the prefilter key of `address`: its /24 for IPv4, and its /64 for IPv6. */
INLINE u64 live_prefilter_get_subnet(enum family family, struct address address)
{
	return family == IPV4 ? address.high >> 40 : address.high;
}

struct live_prefilter_position {
	u64 word;
	u64 bits;
};

/*
 * Returns the word index and the bit mask of `subnet`. The hash is unkeyed, since a crafted
 * collision only causes a normal lookup.
 */
INLINE struct live_prefilter_position live_prefilter_get_position(u64 subnet)
{
	u64 hash = subnet * 0x9e3779b97f4a7c15;

	return (struct live_prefilter_position){ hash >> (64 - LIVE_PREFILTER_ORDER),
						 1ULL << (hash >> 47 & 63) |
							 1ULL << (hash >> 41 & 63) };
}

/* Returns true only if no live entry contains `address`. */
INLINE bool live_prefilter_excludes(const volatile struct live_prefilter *prefilter,
				    enum family family, struct address address)
{
	struct live_prefilter_position position =
		live_prefilter_get_position(live_prefilter_get_subnet(family, address));

	return prefilter->excluded[family][position.word] & position.bits;
}
