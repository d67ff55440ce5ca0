/*
 * A blocked Bloom filter: all bits of a key are in one cache line. For high false-positive rates, a
 * key sets four bits of one word. For lower rates it sets bits in rounds, each of which sets one
 * bit in every word of the cache line.
 */
#pragma once

#include "shared/filter_bits.h"

#define BLOCKED_WORD_HASHES 4
#define BLOCKED_MAX_ROUNDS 4

/* Returns the index of the cache line for `hash`, relative to the start of `filter`. */
INLINE u32 blocked_get_cache_line_index(const struct filter *filter, u64 hash)
{
	return hash_to_index(hash, filter->cache_line_count);
}

/* Single-word variant: returns the index of the word for `hash` within its cache line. */
INLINE u32 blocked_get_word_index(u64 hash)
{
	return hash / 8 % CACHE_LINE_WORDS;
}

/* Single-word variant: returns the BLOCKED_WORD_HASHES bits that `hash` sets in its word. */
INLINE u64 get_blocked_word_mask(u64 hash)
{
	return 1ULL << (hash >> 6 & 63) | 1ULL << (hash >> 12 & 63) | 1ULL << (hash >> 18 & 63) |
	       1ULL << (hash >> 24 & 63);
}

/* Returns the index of the bit that the round with `round_hash` sets in word `word`. */
INLINE u32 blocked_get_round_bit(u64 round_hash, u32 word)
{
	return round_hash >> (16 + 6 * word) & 63;
}

INLINE bool blocked_may_contain(const struct tables *tables, const struct filter *filter, u64 hash)
{
	const union cache_line *cache_line = get_cache_line(
		tables, filter->first_cache_line + blocked_get_cache_line_index(filter, hash));
	u64 all_set = 1;

	if (!cache_line)
		return false;
	if (LEAN || filter->hashes == BLOCKED_WORD_HASHES)
		return !(get_blocked_word_mask(hash) &
			 ~cache_line->words[blocked_get_word_index(hash)]);

	for (u32 round = 0; round < BLOCKED_MAX_ROUNDS; round++) {
		if (round * CACHE_LINE_WORDS >= filter->hashes)
			break;
		hash = rehash(hash);
#pragma GCC unroll 8
		for (u32 word = 0; word < CACHE_LINE_WORDS; word++)
			all_set &= cache_line->words[word] >> blocked_get_round_bit(hash, word);
	}
	return all_set;
}
