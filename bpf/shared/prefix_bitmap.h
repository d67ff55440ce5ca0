/* The prefilter for the network filter: see struct prefix_bitmap. */
#pragma once

#include "shared/filter_bits.h"

/* Returns the index of the bit for the address whose upper 64 bits are `address_high`. */
INLINE u64 prefix_bitmap_get_bit_index(const struct prefix_bitmap *bitmap, u64 address_high)
{
	return (address_high & bitmap->prefix_mask) * bitmap->multiplier >> bitmap->shift;
}

/* Returns false only if no listed network contains `address`. */
INLINE bool prefix_bitmap_may_contain(const struct tables *tables,
				      const struct prefix_bitmap *bitmap, struct address address)
{
	u64 bit = prefix_bitmap_get_bit_index(bitmap, address.high);
	const union cache_line *cache_line;

	if (!bitmap->shift)
		return true;
	cache_line = get_cache_line(tables, bitmap->first_cache_line + bit / CACHE_LINE_BITS);
	return cache_line && cache_line->bytes[bit / 8 % CACHE_LINE_SIZE] >> bit % 8 & 1;
}
