#include "policy/segments.h"

#include "util/sort.h"

/* The segments that contain the cursor, as a binary min-heap of their values. */
typedef VEC(const struct segment *) segment_heap;

static int heap_push(segment_heap *heap, const struct segment *segment)
{
	size_t index = heap->count;

	TRY(vec_push(heap, segment));
	for (; index && heap->items[(index - 1) / 2]->value > segment->value;
	     index = (index - 1) / 2)
		heap->items[index] = heap->items[(index - 1) / 2];
	heap->items[index] = segment;
	return 0;
}

static void heap_pop(segment_heap *heap)
{
	const struct segment *moved = heap->items[--heap->count];
	size_t index = 0;

	for (size_t child = 1; child < heap->count; index = child, child = 2 * index + 1) {
		if (child + 1 < heap->count &&
		    heap->items[child + 1]->value < heap->items[child]->value)
			child++;
		if (moved->value <= heap->items[child]->value)
			break;
		heap->items[index] = heap->items[child];
	}
	heap->items[index] = moved;
}

static int append_or_merge(segment_vec *flat, struct segment segment)
{
	struct segment *last = flat->count ? &flat->items[flat->count - 1] : nullptr;

	if (!last || last->value != segment.value || last->range.last + 1 != segment.range.first)
		/* NOLINTNEXTLINE(*NullDereference): a vector with capacity has items. */
		return vec_push(flat, segment);
	last->range.last = segment.range.last;
	return 0;
}

static int sweep_segments(const struct segment *next, const struct segment *end, segment_vec *flat)
{
	autovec segment_heap open_segments = {};
	u128 cursor = 0;

	while (next < end || open_segments.count) {
		struct segment winner;

		if (!open_segments.count)
			cursor = next->range.first;
		for (; next < end && next->range.first == cursor; next++)
			TRY(heap_push(&open_segments, next));

		/* NOLINTNEXTLINE(*NullDereference): a vector with capacity has items. */
		winner = (struct segment){ { cursor, open_segments.items[0]->range.last },
					   open_segments.items[0]->value };
		if (next < end)
			winner.range.last = min(winner.range.last, next->range.first - 1);
		TRY(append_or_merge(flat, winner));

		while (open_segments.count &&
		       open_segments.items[0]->range.last <= winner.range.last)
			heap_pop(&open_segments);
		cursor = winner.range.last + 1;
	}
	return 0;
}

int segments_flatten(segment_vec *segments)
{
	autovec segment_vec flat = {};

	if (!segments->count)
		return 0;
	TRY(sort_by_wide_key(segments->items, segments->count, sizeof(struct segment)));
	TRY(vec_reserve(&flat, segments->count));
	TRY(sweep_segments(segments->items, segments->items + segments->count, &flat));
	flat = exchange(*segments, flat);
	return 0;
}
