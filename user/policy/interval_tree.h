/*
 * A static interval tree in two flat arrays, so that it can be searched in a mapped file. The node
 * of a slice of `segments` is its middle item.
 */
#pragma once

#include "policy/segments.h"

struct interval_tree {
	segment_vec segments; /* sorted by first address; they may overlap */
	u32_vec max_indexes;  /* for each node, the segment of its subtree that ends last */
};

/* Sorts tree->segments, and computes tree->max_indexes. */
int interval_tree_build(struct interval_tree *tree);
/* Calls `visit` for each segment that contains `address`, and stops at its first error. */
int interval_tree_visit(const struct interval_tree *tree, u128 address,
			int (*visit)(void *context, const struct segment *segment), void *context);
void interval_tree_free(struct interval_tree *tree);
