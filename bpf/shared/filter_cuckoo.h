/*
 * A cuckoo filter. A bucket is one 64-bit word with as many fingerprints as fit, so a probe
 * compares them in parallel. A fingerprint is stored in one of two buckets, and is never 0.
 */
#pragma once

#include "shared/filter_bits.h"

/* Returns the nonzero fingerprint of `hash`, which has filter->width bits. */
INLINE u64 cuckoo_get_fingerprint(const struct filter *filter, u64 hash)
{
	u64 fingerprint = rehash(hash) >> (64 - filter->width);

	return fingerprint ? fingerprint : 1;
}

INLINE u32 cuckoo_get_primary_bucket(const struct filter *filter, u64 hash)
{
	return hash_to_index(hash, filter->cells);
}

/*
 * Returns the other candidate bucket of `fingerprint`, given either one. The mapping is its own
 * inverse for any bucket count, not only for powers of two.
 */
INLINE u32 cuckoo_get_alternate_bucket(const struct filter *filter, u32 bucket, u64 fingerprint)
{
	u32 sum = hash_to_index(rehash(rehash(fingerprint)), filter->cells);

	return sum >= bucket ? sum - bucket : sum + filter->cells - bucket;
}

/*
 * Returns nonzero if a slot of the word `bucket` equals `fingerprint`. The lowest set bit of the
 * result is the top bit of the first such slot.
 */
INLINE u64 cuckoo_match_slots(const struct filter *filter, u64 bucket, u64 fingerprint)
{
	u64 difference = bucket ^ fingerprint * filter->slot_low_bits;

	return (difference - filter->slot_low_bits) & ~difference &
	       filter->slot_low_bits << (filter->width - 1);
}

INLINE bool cuckoo_may_contain(const struct tables *tables, const struct filter *filter, u64 hash)
{
	u64 fingerprint = cuckoo_get_fingerprint(filter, hash);
	u32 first = cuckoo_get_primary_bucket(filter, hash);
	u32 second = cuckoo_get_alternate_bucket(filter, first, fingerprint);

	return cuckoo_match_slots(filter, filter_read_word(tables, filter, first), fingerprint) |
	       cuckoo_match_slots(filter, filter_read_word(tables, filter, second), fingerprint);
}
