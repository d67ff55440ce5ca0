/*
 * The exact table of ranges: a static B+ tree with one cache line per node. A key is the highest
 * address in its subtree. No branch in the search depends on the address.
 */
#pragma once

#include "shared/cache_lines.h"

#define NO_RANGE 0xffff
#define RANGE_VALUES_PER_CACHE_LINE (CACHE_LINE_SIZE / sizeof(u16))

/* Returns the number of keys in a node. */
INLINE u32 get_tree_fanout(enum family family)
{
	return CACHE_LINE_SIZE * 8 / get_family_bits(family);
}

/* Returns a word whose top bit is the borrow out of a - b - borrow. BPF has no carry flag. */
INLINE u64 compute_borrow(u64 a, u64 b, u64 borrow)
{
	u64 difference = a - b - borrow;

	barrier_var(difference);
	return (~a & b) | (~(a ^ b) & difference);
}

/* Returns `step` if key `key_index` of `node` is lower than `address`, and otherwise 0. */
INLINE u64 get_tree_step(const union cache_line *node, enum family family, u64 key_index,
			 struct address address, u32 step)
{
	u64 is_lower;

	if (family == IPV4)
		is_lower = node->words32[key_index] - (address.high >> 32);
	else
		is_lower = compute_borrow(
			node->words[2 * key_index], address.high,
			compute_borrow(node->words[2 * key_index + 1], address.low, 0) >> 63);
	barrier_var(is_lower);
	is_lower >>= 63;
	barrier_var(is_lower);
	return barrier_value(is_lower * step);
}

/*
 * One 4-ary search step over four groups of `group_size` keys, starting at `key_index`. Returns the
 * number of keys in the groups that are entirely lower than `address`. The three loads are
 * independent, so the CPU overlaps them.
 */
INLINE u64 count_lower_keys(const union cache_line *node, enum family family, u64 key_index,
			    u32 group_size, struct address address)
{
	return get_tree_step(node, family, key_index + group_size - 1, address, group_size) +
	       get_tree_step(node, family, key_index + 2 * group_size - 1, address, group_size) +
	       get_tree_step(node, family, key_index + 3 * group_size - 1, address, group_size);
}

/* Returns the value of the range that contains `address`, or NO_RANGE. */
INLINE u32 ranges_find(const struct tables *tables, const struct range_table *ranges,
		       enum family family, struct address address)
{
	const union cache_line *cache_line;
	u64 index = 0;

	if (!ranges->depth)
		return NO_RANGE;
	NO_UNROLL
	for (u32 level = 0; level < MAX_TREE_DEPTH && level < ranges->depth; level++) {
		u64 key_index = 0;

		cache_line = get_cache_line(tables, ranges->first_cache_line[level] + index);
		if (!cache_line)
			return NO_RANGE;
		if (family == IPV4)
			key_index = count_lower_keys(cache_line, family, 0, 4, address);
		key_index += count_lower_keys(cache_line, family, key_index, 1, address);
		index = index * get_tree_fanout(family) + key_index;
	}
	cache_line = get_cache_line(tables, ranges->first_value_cache_line +
						    index / RANGE_VALUES_PER_CACHE_LINE);
	return cache_line ? cache_line->words16[index % RANGE_VALUES_PER_CACHE_LINE] : NO_RANGE;
}
