/* Builds the search tree that bpf/shared/ranges.h describes. */
#pragma once

#include "policy/segments.h"
#include "table/builder.h"

/*
 * Builds `*table` from `segments`, which are sorted and disjoint, and have values below NO_RANGE.
 * Returns 0 or -errno.
 */
int ranges_build(struct table_builder *builder, enum family family, const segment_vec *segments,
		 struct range_table *table);
