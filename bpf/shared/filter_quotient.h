/*
 * A quotient filter. A hash is split into a quotient and a remainder, and the remainders of one
 * quotient form a run. Runs are stored in order without gaps, after a directory that has two words
 * for each block of 32 quotients:
 *
 *	word 0: slot index of the block's first remainder << 32 | a bit per quotient with a run
 *	word 1: a bit per slot that starts a run, relative to that slot, and one after the last run
 *
 * A probe finds its run by rank and select, and never scans a cluster.
 */
#pragma once

#include "shared/filter_bits.h"

#define QUOTIENTS_PER_BLOCK 32
#define QUOTIENT_BLOCK_WORDS 2
#define QUOTIENT_MAX_RUN 16

INLINE u32 get_hash_quotient(const struct filter *filter, u64 hash)
{
	return hash_to_index(hash, filter->cells);
}

INLINE u64 get_hash_remainder(const struct filter *filter, u64 hash)
{
	return rehash(hash) >> (64 - filter->width);
}

/* Returns the offset of slot index `slot`, in bits from the start of `filter`. */
INLINE u64 quotient_get_slot_offset(const struct filter *filter, u64 slot)
{
	return filter->cells / QUOTIENTS_PER_BLOCK * QUOTIENT_BLOCK_WORDS * 64 +
	       slot * filter->width;
}

/* Returns the remainder that is stored at slot index `slot`. */
INLINE u64 quotient_read_slot(const struct tables *tables, const struct filter *filter, u64 slot)
{
	u64 offset = quotient_get_slot_offset(filter, slot);
	u64 low = filter_read_word(tables, filter, offset / 64) >> offset % 64;
	u64 high = filter_read_word(tables, filter, offset / 64 + 1) << 1 << (63 - offset % 64);

	return (low | high) & ~0ULL >> (64 - filter->width);
}

INLINE bool quotient_may_contain(const struct tables *tables, const struct filter *filter, u64 hash)
{
	u32 quotient = get_hash_quotient(filter, hash);
	u32 block = quotient / QUOTIENTS_PER_BLOCK * QUOTIENT_BLOCK_WORDS;
	u64 quotient_bit = 1ULL << quotient % QUOTIENTS_PER_BLOCK;
	u64 block_header = filter_read_word(tables, filter, block);
	u64 run_starts, run_start, slot;

	if (!(block_header & quotient_bit))
		return false;

	run_starts = filter_read_word(tables, filter, block + 1);
	for (u64 i = 0, earlier_runs = block_header & (quotient_bit - 1);
	     i < QUOTIENTS_PER_BLOCK && earlier_runs; i++) {
		earlier_runs &= earlier_runs - 1;
		run_starts &= run_starts - 1;
	}
	run_start = run_starts & -run_starts;
	slot = (block_header >> 32) + __builtin_popcountll(run_start - 1);

	for (u32 i = 0; i < QUOTIENT_MAX_RUN; i++) {
		if (quotient_read_slot(tables, filter, slot + i) ==
		    get_hash_remainder(filter, hash))
			return true;
		run_start <<= 1;
		if (run_starts & run_start)
			break;
	}
	return false;
}
