/* Collects the static tables while they are built, as extents of the array that the kernel gets. */
#pragma once

#include <pthread.h>

#include "shared/cache_lines.h"
#include "util/vec.h"

/* Consecutive cache lines of the array. */
struct table_extent {
	union cache_line *cache_lines;
	u32 count;
};

struct filter_stats {
	u64 keys;
	u64 bits;
	u32 hashes;
	double fill; /* fraction of the bits or slots that is in use */
	double rate; /* false-positive rate of one probe */
	u32 probes;  /* maximum number of probes for one packet */
};

struct table_builder {
	struct tables tables;
	struct filter_stats filter_stats[FILTER_ROLES];
	VEC(struct table_extent) extents;	  /* in array order */
	u64_vec kernel_filter_keys[FILTER_ROLES]; /* FILTER_KERNEL: the hashes for each map */
	pthread_mutex_t lock;
};

/* Starts empty tables with a random hash key. With `exact`, filter hits are confirmed. */
void table_builder_init(struct table_builder *builder, enum filter_kind kind, bool exact);
void table_builder_free(struct table_builder *builder);

/*
 * Appends `count` zeroed cache lines, which `builder` owns. Stores their address in `*cache_lines`
 * and their array index in `*first_cache_line`. Returns 0, -ENOMEM or -E2BIG. Thread-safe.
 */
int table_builder_add_cache_lines(struct table_builder *builder, u64 count,
				  union cache_line **cache_lines, u32 *first_cache_line);
/*
 * Like table_builder_add_cache_lines(), for `cache_lines` that the caller got from bulk_alloc(). It
 * takes ownership of them, even on failure.
 */
int table_builder_adopt_cache_lines(struct table_builder *builder, union cache_line *cache_lines,
				    u64 count, u32 *first_cache_line);

/* Copies the array, builder->tables.cache_line_count cache lines, to `to`. */
void table_builder_copy_cache_lines(const struct table_builder *builder, union cache_line *to);
