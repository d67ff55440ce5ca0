/* Subtraction of ranges from a range, and the split of the remainder into CIDR prefixes. */
#pragma once

#include "policy/key.h"

#define MAX_EXCLUSIONS 255

/* Sorted, disjoint ranges within one rule that the rule does not apply to. */
struct exclusions {
	u32 count;
	struct range ranges[MAX_EXCLUSIONS];
};

/*
 * Sets `exclusions` to those of `count` candidates that `range` contains entirely. The candidates
 * are sorted by first address, and one that lies within an earlier one is skipped. Returns -E2BIG,
 * with no message, if there are more than MAX_EXCLUSIONS.
 */
int exclusions_select(struct exclusions *exclusions, struct range range,
		      const struct range *candidates, size_t count);

/* Iterates over a range minus its exclusions, in ascending order. */
struct range_iterator {
	const struct exclusions *exclusions;
	struct range remainder;
	u32 exclusion_index;
	bool is_done;
};

static inline struct range_iterator range_iterate(struct range range,
						  const struct exclusions *exclusions)
{
	return (struct range_iterator){ .exclusions = exclusions, .remainder = range };
}

/* Sets `range` to the next maximal range. Returns false at the end. */
bool range_iterator_next(struct range_iterator *iterator, struct range *range);
/* Sets `first` and `length` to the next CIDR prefix. Returns false at the end. */
bool range_iterator_next_prefix(struct range_iterator *iterator, enum family family, u128 *first,
				u32 *length);
