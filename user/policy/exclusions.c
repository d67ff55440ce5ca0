#include "policy/exclusions.h"

#include <errno.h>

int exclusions_select(struct exclusions *exclusions, struct range range,
		      const struct range *candidates, size_t count)
{
	exclusions->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!range_contains(range, candidates[i]) ||
		    (exclusions->count &&
		     range_contains(exclusions->ranges[exclusions->count - 1], candidates[i])))
			continue;
		if (exclusions->count == MAX_EXCLUSIONS)
			return -E2BIG;
		exclusions->ranges[exclusions->count++] = candidates[i];
	}
	return 0;
}

static void advance_past(struct range_iterator *iterator, u128 last)
{
	iterator->is_done = last == iterator->remainder.last;
	iterator->remainder.first = last + 1;
}

/* Skips leading exclusions, and sets `range` to what precedes the next one. */
static bool peek_range(struct range_iterator *iterator, struct range *range)
{
	u128 last = iterator->remainder.last;

	for (; !iterator->is_done && iterator->exclusion_index < iterator->exclusions->count;
	     iterator->exclusion_index++) {
		struct range exclusion = iterator->exclusions->ranges[iterator->exclusion_index];

		if (exclusion.first > iterator->remainder.first) {
			last = exclusion.first - 1;
			break;
		}
		advance_past(iterator, exclusion.last);
	}
	*range = (struct range){ iterator->remainder.first, last };
	return !iterator->is_done;
}

bool range_iterator_next(struct range_iterator *iterator, struct range *range)
{
	if (!peek_range(iterator, range))
		return false;
	advance_past(iterator, range->last);
	return true;
}

bool range_iterator_next_prefix(struct range_iterator *iterator, enum family family, u128 *first,
				u32 *length)
{
	struct range range;

	if (!peek_range(iterator, &range))
		return false;
	*first = range.first;
	*length = range_get_first_prefix_length(family, range);
	advance_past(iterator, range_from_prefix(family, *first, *length).last);
	return true;
}
