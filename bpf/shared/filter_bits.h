/* Helpers that all filter kinds use. */
#pragma once

#include "shared/cache_lines.h"

#define CACHE_LINE_WORDS (CACHE_LINE_SIZE / 8)
#define CACHE_LINE_BITS (CACHE_LINE_SIZE * 8)

/* Returns a hash with new upper bits, for a `hash` whose upper bits already chose an index. */
INLINE u64 rehash(u64 hash)
{
	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

/* Returns 64-bit word `index` of `filter`, or 0 if it is past the end of the tables. */
INLINE u64 filter_read_word(const struct tables *tables, const struct filter *filter, u32 index)
{
	const union cache_line *cache_line =
		get_cache_line(tables, filter->first_cache_line + index / CACHE_LINE_WORDS);

	return cache_line ? cache_line->words[index % CACHE_LINE_WORDS] : 0;
}
