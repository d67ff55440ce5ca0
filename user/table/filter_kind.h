/* The operations that each filter kind provides to filter.c. */
#pragma once

#include "table/builder.h"

struct filter_ops {
	/*
	 * Chooses the smallest filter for stats->keys keys at false-positive rate `rate`. Sets the
	 * members of `filter` that the kind uses, and stats->bits, fill and rate.
	 */
	void (*plan)(struct filter *filter, double rate, struct filter_stats *stats);
	/*
	 * Inserts stats->keys `hashes` into the zeroed `words`, and sets stats->fill and rate to
	 * the actual values. Returns 0 or -errno; -ENOSPC, without a message, if they do not fit.
	 */
	int (*fill)(const struct filter *filter, u64 *words, u64 *hashes,
		    struct filter_stats *stats);
	/*
	 * The fraction by which the actual rate may exceed the target before the filter is
	 * enlarged.
	 */
	double tolerance;
};

extern const struct filter_ops blocked_filter_ops;
extern const struct filter_ops classic_filter_ops;
extern const struct filter_ops kernel_filter_ops;
extern const struct filter_ops cuckoo_filter_ops;
extern const struct filter_ops quotient_filter_ops;
