/* Builds the prefilter of the network filter. bpf/shared/prefix_bitmap.h probes it. */
#pragma once

#include "policy/segments.h"
#include "table/builder.h"

/*
 * Builds `*bitmap` for the disjoint `networks` of `family`. It stays absent if it would reject few
 * addresses. Returns 0 or -errno.
 */
int prefix_bitmap_build(struct table_builder *builder, enum family family,
			const segment_vec *networks, struct prefix_bitmap *bitmap);
