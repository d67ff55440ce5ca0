#include "shared/filter_cuckoo.h"

#include <math.h>

#include "table/filter_kind.h"

#define MAX_SLOTS 8
#define MAX_RELOCATIONS 2000

/* Indexed by slots per bucket: slightly below the fill at which relocation starts to fail. */
static const double max_fill[MAX_SLOTS + 1] = { 0, 0.45, 0.86, 0.93, 0.95, 0.96, 0.96, 0.96, 0.96 };

/*
 * Returns the probability that two fingerprints of `width` bits are equal. It is slightly above
 * 2^-width, because fingerprint 0 is mapped to 1.
 */
static double get_match_probability(u32 width)
{
	return ldexp(1 + ldexp(2, -(int)width), -(int)width);
}

static void predict_stats(const struct filter *filter, u64 stored, struct filter_stats *stats)
{
	stats->fill = (double)stored / filter->cells / __builtin_popcountll(filter->slot_low_bits);
	stats->rate = 2.0 * stored / filter->cells * get_match_probability(filter->width);
}

static void cuckoo_plan(struct filter *filter, double rate, struct filter_stats *stats)
{
	double best_load = 0;
	u32 best_slots = 1;

	for (u32 slots = 1; slots <= MAX_SLOTS; slots++) {
		double load =
			fmin(slots * max_fill[slots], rate / 2 / get_match_probability(64 / slots));

		if (load > best_load) {
			best_load = load;
			best_slots = slots;
		}
	}
	filter->hashes = 2;
	filter->width = 64 / best_slots;
	for (u32 slot = 0; slot < best_slots; slot++)
		filter->slot_low_bits |= 1ULL << slot * filter->width;
	filter->cells = round_up((u64)(stats->keys / best_load) + 1, CACHE_LINE_WORDS);
	stats->bits = filter->cells * 64;
	predict_stats(filter, stats->keys, stats);
}

/* Stores `fingerprint` in a free slot of `*bucket`. Returns false if there is none. */
static bool try_insert(const struct filter *filter, u64 *bucket, u64 fingerprint)
{
	u64 free_slots = cuckoo_match_slots(filter, *bucket, 0);

	if (free_slots)
		*bucket |= fingerprint << (__builtin_ctzll(free_slots) + 1 - filter->width);
	return free_slots;
}

/*
 * Inserts `fingerprint` into the full bucket `bucket` by evicting a random slot, whose fingerprint
 * moves to its alternate bucket, and so on. Returns false after MAX_RELOCATIONS evictions.
 */
static bool insert_with_relocation(const struct filter *filter, u64 *buckets, u32 bucket,
				   u64 fingerprint, u64 random_state)
{
	u32 slots = __builtin_popcountll(filter->slot_low_bits);
	u64 mask = ~0ULL >> (64 - filter->width);

	for (u32 i = 0; i < MAX_RELOCATIONS; i++) {
		u32 shift = hash_to_index(random_state = rehash(random_state + 1), slots) *
			    filter->width;
		u64 evicted = buckets[bucket] >> shift & mask;

		buckets[bucket] ^= (evicted ^ fingerprint) << shift;
		fingerprint = evicted;
		bucket = cuckoo_get_alternate_bucket(filter, bucket, fingerprint);
		if (try_insert(filter, &buckets[bucket], fingerprint))
			return true;
	}
	return false;
}

static int cuckoo_fill(const struct filter *filter, u64 *buckets, u64 *hashes,
		       struct filter_stats *stats)
{
	u64 stored = 0;

	for (u64 i = 0; i < stats->keys; i++) {
		u64 fingerprint = cuckoo_get_fingerprint(filter, hashes[i]);
		u32 first = cuckoo_get_primary_bucket(filter, hashes[i]);
		u32 second = cuckoo_get_alternate_bucket(filter, first, fingerprint);

		if (cuckoo_match_slots(filter, buckets[first], fingerprint) ||
		    cuckoo_match_slots(filter, buckets[second], fingerprint))
			continue;
		if (!try_insert(filter, &buckets[first], fingerprint) &&
		    !try_insert(filter, &buckets[second], fingerprint) &&
		    !insert_with_relocation(filter, buckets, first, fingerprint, hashes[i]))
			return -ENOSPC;
		stored++;
	}
	predict_stats(filter, stored, stats);
	return 0;
}

const struct filter_ops cuckoo_filter_ops = { cuckoo_plan, cuckoo_fill, 0 };
