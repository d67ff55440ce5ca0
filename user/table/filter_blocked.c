#include "shared/filter_blocked.h"

#include <math.h>

#include "table/filter.h"
#include "table/filter_kind.h"

/* A block is the word or cache line that a key maps to. Its key count is Poisson distributed. */
#define MAX_MEAN_LOAD 64
#define MAX_LOAD 128
/* Planning for a slightly lower rate avoids a second attempt in most builds. */
#define TARGET_RATE_FACTOR 0.98
#define PREFETCH_DISTANCE 16

struct block_geometry {
	u32 words;	   /* per block */
	u32 bits_per_word; /* set by each key */
};

static struct block_geometry get_block_geometry(u32 hashes)
{
	if (hashes == BLOCKED_WORD_HASHES)
		return (struct block_geometry){ 1, hashes };
	return (struct block_geometry){ CACHE_LINE_WORDS, hashes / CACHE_LINE_WORDS };
}

/* Sets rates[n] to the probability that a probe matches a word with n bits set. */
static void compute_word_rates(struct block_geometry geometry, double rates[65])
{
	for (u32 set_bits = 0; set_bits <= 64; set_bits++)
		rates[set_bits] = pow(set_bits / 64.0, geometry.bits_per_word);
}

/* Sets rates[n] to the probability that a probe matches a block with n keys. */
static void compute_block_rates(struct block_geometry geometry, double rates[MAX_LOAD])
{
	double set_bits_probability[65] = { 1 };
	double word_rates[65];

	compute_word_rates(geometry, word_rates);
	for (u32 load = 0; load < MAX_LOAD; load++) {
		double word_rate = 0;

		for (u32 set_bits = 0; set_bits <= 64; set_bits++)
			word_rate += set_bits_probability[set_bits] * word_rates[set_bits];
		rates[load] = pow(word_rate, geometry.words);

		for (u32 bit = 0; bit < geometry.bits_per_word; bit++) {
			for (u32 set_bits = 64; set_bits; set_bits--)
				set_bits_probability[set_bits] =
					set_bits_probability[set_bits] * set_bits / 64 +
					set_bits_probability[set_bits - 1] * (65 - set_bits) / 64;
			set_bits_probability[0] = 0;
		}
	}
}

static double get_rate_at_mean_load(const double rates[MAX_LOAD], double mean)
{
	double probability = exp(-mean);
	double rate = 0;

	for (u32 load = 0; load < MAX_LOAD; load++) {
		rate += probability * rates[load];
		probability *= mean / (load + 1);
	}
	return rate;
}

/*
 * Returns the predicted stats of the smallest filter that reaches `rate` with `hashes` bits per
 * key.
 */
static struct filter_stats plan_for_hash_count(u32 hashes, u64 keys, double rate)
{
	struct block_geometry geometry = get_block_geometry(hashes);
	double single_line_load = (double)keys * geometry.words * sizeof(u64) / CACHE_LINE_SIZE;
	u64 too_small = single_line_load / MAX_MEAN_LOAD;
	u64 cache_line_count = UINT32_MAX;
	double rates[MAX_LOAD];

	compute_block_rates(geometry, rates);
	while (cache_line_count - too_small > 1) {
		u64 middle = (too_small + cache_line_count) / 2;

		if (get_rate_at_mean_load(rates, single_line_load / middle) <=
		    rate * TARGET_RATE_FACTOR)
			cache_line_count = middle;
		else
			too_small = middle;
	}
	return (struct filter_stats){
		.keys = keys,
		.bits = cache_line_count * CACHE_LINE_BITS,
		.hashes = hashes,
		.fill = -expm1(-(double)keys * hashes / (cache_line_count * CACHE_LINE_BITS)),
		.rate = get_rate_at_mean_load(rates, single_line_load / cache_line_count),
	};
}

static void blocked_plan(struct filter *filter, double rate, struct filter_stats *stats)
{
	/*
	 * The factor includes EXACT_MODE_FILTER_FPR, from which filter.c subtracts the collision
	 * rate.
	 */
	bool is_single_word = rate > EXACT_MODE_FILTER_FPR * TARGET_RATE_FACTOR;

	*stats = plan_for_hash_count(is_single_word ? BLOCKED_WORD_HASHES : CACHE_LINE_WORDS,
				     stats->keys, rate);
	for (u32 rounds = 2; !is_single_word && rounds <= BLOCKED_MAX_ROUNDS; rounds++) {
		struct filter_stats candidate =
			plan_for_hash_count(rounds * CACHE_LINE_WORDS, stats->keys, rate);

		if (candidate.bits < stats->bits)
			*stats = candidate;
	}
	filter->hashes = stats->hashes;
}

static void insert_hash(const struct filter *filter, union cache_line *cache_lines, u64 hash)
{
	union cache_line *cache_line = &cache_lines[blocked_get_cache_line_index(filter, hash)];

	if (filter->hashes == BLOCKED_WORD_HASHES) {
		cache_line->words[blocked_get_word_index(hash)] |= get_blocked_word_mask(hash);
		return;
	}
	for (u32 round = 0; round < filter->hashes / CACHE_LINE_WORDS; round++) {
		hash = rehash(hash);
		for (u32 word = 0; word < CACHE_LINE_WORDS; word++)
			cache_line->words[word] |= 1ULL << blocked_get_round_bit(hash, word);
	}
}

static void measure_stats(const struct filter *filter, const u64 *words, struct filter_stats *stats)
{
	struct block_geometry geometry = get_block_geometry(filter->hashes);
	u64 blocks = (u64)filter->cache_line_count * CACHE_LINE_WORDS / geometry.words;
	double word_rates[65];
	double rate_sum = 0;
	u64 set_sum = 0;

	compute_word_rates(geometry, word_rates);
	for (u64 block = 0; block < blocks; block++) {
		double rate = 1;

		for (u32 word = 0; word < geometry.words; word++) {
			u32 set_bits = __builtin_popcountll(*words++);

			rate *= word_rates[set_bits];
			set_sum += set_bits;
		}
		rate_sum += rate;
	}
	stats->fill = (double)set_sum / stats->bits;
	stats->rate = rate_sum / blocks;
}

static int blocked_fill(const struct filter *filter, u64 *words, u64 *hashes,
			struct filter_stats *stats)
{
	const struct filter local_filter = *filter; /* a copy cannot alias the stores below */
	union cache_line *cache_lines = (union cache_line *)words;
	u64 count = stats->keys;

	for (u64 i = 0; i < count; i++) {
		if (i + PREFETCH_DISTANCE < count)
			__builtin_prefetch(&cache_lines[blocked_get_cache_line_index(
				&local_filter, hashes[i + PREFETCH_DISTANCE])]);
		insert_hash(&local_filter, cache_lines, hashes[i]);
	}
	measure_stats(filter, words, stats);
	return 0;
}

const struct filter_ops blocked_filter_ops = { blocked_plan, blocked_fill, 0 };
