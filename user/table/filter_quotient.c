#include "shared/filter_quotient.h"

#include <math.h>

#include "table/filter_kind.h"
#include "util/sort.h"

/* Keys per quotient. At this load, one block in 200 million exceeds MAX_BLOCK_SLOTS. */
#define MAX_LOAD 0.875
#define MAX_BLOCK_SLOTS 63

static u64 get_size_in_bits(const struct filter *filter, u64 keys)
{
	/* quotient_read_slot() reads one word past a slot. */
	return quotient_get_slot_offset(filter, keys) + 64;
}

static void predict_stats(const struct filter *filter, u64 used_slots, struct filter_stats *stats)
{
	stats->fill = (double)used_slots / filter->cells;
	stats->rate = ldexp(stats->fill, -filter->width);
}

static void quotient_plan(struct filter *filter, double rate, struct filter_stats *stats)
{
	struct filter candidate = *filter;

	stats->bits = UINT64_MAX;
	stats->rate = 1;
	candidate.hashes = 1;
	for (candidate.width = 1; candidate.width <= 64; candidate.width++) {
		double quotients = stats->keys / fmin(MAX_LOAD, ldexp(rate, candidate.width));

		if (quotients >= UINT32_MAX - QUOTIENTS_PER_BLOCK)
			continue;
		candidate.cells = round_up((u64)quotients + 1, QUOTIENTS_PER_BLOCK);
		if (get_size_in_bits(&candidate, stats->keys) >= stats->bits)
			continue;
		*filter = candidate;
		stats->bits = get_size_in_bits(filter, stats->keys);
		predict_stats(filter, stats->keys, stats);
	}
}

struct writer {
	const struct filter *filter;
	u64 *words;
	u64 slots; /* written so far */
};

static void append_remainder(struct writer *writer, u64 remainder)
{
	u64 offset = quotient_get_slot_offset(writer->filter, writer->slots++);

	writer->words[offset / 64] |= remainder << offset % 64;
	writer->words[offset / 64 + 1] |= remainder >> 1 >> (63 - offset % 64);
}

/* Appends `length` `remainders` for `quotient`. Returns -ENOSPC if the block or filter is full. */
static int append_run(struct writer *writer, u32 quotient, const u64 *remainders, u32 length)
{
	u64 *block = &writer->words[quotient / QUOTIENTS_PER_BLOCK * QUOTIENT_BLOCK_WORDS];
	u64 start;

	if (!block[0])
		block[0] = writer->slots << 32;
	start = writer->slots - (block[0] >> 32);
	if (start + length > MAX_BLOCK_SLOTS ||
	    get_size_in_bits(writer->filter, writer->slots + length) >
		    (u64)writer->filter->cache_line_count * CACHE_LINE_BITS)
		return -ENOSPC;

	block[0] |= 1ULL << quotient % QUOTIENTS_PER_BLOCK;
	block[1] |= 1ULL << start | 1ULL << (start + length);
	for (u32 i = 0; i < length; i++)
		append_remainder(writer, remainders[i]);
	return 0;
}

static bool run_contains(const u64 *run, u32 length, u64 remainder)
{
	for (u32 i = 0; i < length; i++)
		if (run[i] == remainder)
			return true;
	return false;
}

static int quotient_fill(const struct filter *filter, u64 *words, u64 *hashes,
			 struct filter_stats *stats)
{
	struct writer writer = { filter, words, 0 };
	const u64 *end = hashes + stats->keys;

	TRY(sort_by_upper_half(hashes, stats->keys));
	while (hashes < end) {
		u32 quotient = get_hash_quotient(filter, *hashes);
		u64 run[QUOTIENT_MAX_RUN];
		u32 length = 0;

		for (; hashes < end && get_hash_quotient(filter, *hashes) == quotient; hashes++) {
			u64 remainder = get_hash_remainder(filter, *hashes);

			if (run_contains(run, length, remainder))
				continue;
			if (length == QUOTIENT_MAX_RUN)
				return -ENOSPC;
			run[length++] = remainder;
		}
		TRY(append_run(&writer, quotient, run, length));
	}
	predict_stats(filter, writer.slots, stats);
	return 0;
}

const struct filter_ops quotient_filter_ops = { quotient_plan, quotient_fill, 0 };
