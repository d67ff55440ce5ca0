/* Ranges with values, and their reduction to disjoint ranges. */
#pragma once

#include "policy/key.h"
#include "util/vec.h"

struct segment {
	struct range range;
	u32 value;
};

typedef VEC(struct segment) segment_vec;

/* Sorts `segments` and removes overlaps: the lowest value wins, and equal neighbours merge. */
int segments_flatten(segment_vec *segments);
