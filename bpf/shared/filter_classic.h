/* The classic Bloom filter: a key sets k bits anywhere among m. */
#pragma once

#include "shared/filter_bits.h"

#define CLASSIC_MAX_HASHES 64

/*
 * Returns the index of the `i`th bit of `hash`: Kirsch and Mitzenmacher's h1 + i * h2, rehashed
 * before the reduction modulo m. Without the rehash, one probe in m would have h2 = 0 and test a
 * single bit, so no false-positive rate below 1/m would be reachable.
 */
INLINE u64 classic_get_bit_index(const struct filter *filter, u64 hash, u32 i)
{
	return rehash(hash + i * (rehash(hash) | 1)) % filter->cells;
}

INLINE bool classic_may_contain(const struct tables *tables, const struct filter *filter, u64 hash)
{
	for (u32 i = 0; i < CLASSIC_MAX_HASHES && i < filter->hashes; i++) {
		u64 bit = classic_get_bit_index(filter, hash, i);

		if (!(filter_read_word(tables, filter, bit / 64) >> bit % 64 & 1))
			return false;
	}
	return true;
}
