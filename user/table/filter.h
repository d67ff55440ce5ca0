/* Builds a filter of any kind. bpf/shared/filter.h probes it. */
#pragma once

#include "table/builder.h"

/* In front of an exact table a false positive only costs time, so a small, fast filter is best. */
#define EXACT_MODE_FILTER_FPR 0.025

extern const char *const filter_kind_names[FILTER_KINDS];

/*
 * Builds a filter of the builder's kind that contains the `count` `hashes`, with a false-positive
 * rate of at most `rate`. `hashes` may have duplicates, and may be reordered. Sets `*filter` and
 * builder->filter_stats[role], except for `probes`. If `count` is 0, the filter is absent. Returns
 * 0, -ENOMEM or an error of filter_plan().
 */
int filter_build(struct table_builder *builder, enum filter_role role, u64 *hashes, size_t count,
		 double rate, struct filter *filter);

/*
 * The first stage of filter_build(): sets the parameters in `*filter`, and the predicted `*stats`,
 * for `keys` keys at false-positive rate `rate`. Returns 0, -ERANGE if no filter reaches `rate`, or
 * -E2BIG if the filter would be too large.
 */
int filter_plan(enum filter_kind kind, u64 keys, double rate, struct filter *filter,
		struct filter_stats *stats);

/*
 * The second stage: inserts `count` `hashes` into the planned `filter`, with no bound on the
 * resulting rate. Returns 0 or -errno; -ENOSPC if a cuckoo or quotient filter runs out of slots.
 */
int filter_fill(struct table_builder *builder, enum filter_role role, u64 *hashes, size_t count,
		struct filter *filter);
