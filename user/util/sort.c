/*
 * A radix sort. One pass over the top byte splits the items into partitions that fit the cache, and
 * three passes sort each partition.
 */
#include "util/sort.h"

#include "util/error.h"
#include "util/memory.h"
#include "util/parallel.h"

#define RADIX 256
#define MAX_SLICES 8
#define ITEMS_PER_THREAD 32768

struct sort {
	u64 *items;
	u64 *scratch;
	size_t count;
	size_t slice_count;
	size_t offsets[MAX_SLICES][RADIX];
	size_t partition_start[RADIX + 1];
};

static u8 get_digit(u64 item, int position)
{
	return item >> (32 + 8 * position);
}

static size_t get_slice_start(const struct sort *sort, size_t slice)
{
	return sort->count * slice / sort->slice_count;
}

static int count_slice(void *context, size_t slice)
{
	struct sort *sort = context;

	for (size_t i = get_slice_start(sort, slice), end = get_slice_start(sort, slice + 1);
	     i < end; i++)
		sort->offsets[slice][get_digit(sort->items[i], 3)]++;
	return 0;
}

static void scatter_items(const u64 *from, size_t count, u64 *to, size_t *restrict offsets,
			  int position)
{
	for (size_t i = 0; i < count; i++)
		to[offsets[get_digit(from[i], position)]++] = from[i];
}

static int split_slice(void *context, size_t slice)
{
	struct sort *sort = context;
	size_t start = get_slice_start(sort, slice);

	scatter_items(sort->items + start, get_slice_start(sort, slice + 1) - start, sort->scratch,
		      sort->offsets[slice], 3);
	return 0;
}

static void sort_partition(u64 *from, u64 *to, size_t count)
{
	size_t offsets[3][RADIX] = {};

	for (size_t i = 0; i < count; i++) {
		offsets[0][get_digit(from[i], 0)]++;
		offsets[1][get_digit(from[i], 1)]++;
		offsets[2][get_digit(from[i], 2)]++;
	}
	for (int position = 0; position < 3; position++) {
		for (size_t value = 0, total = 0; value < RADIX; value++)
			total += exchange(offsets[position][value], total);
		scatter_items(from, count, to, offsets[position], position);
		from = exchange(to, from);
	}
}

static int sort_slice(void *context, size_t slice)
{
	struct sort *sort = context;

	for (size_t part = slice; part < RADIX; part += sort->slice_count) {
		size_t start = sort->partition_start[part],
		       count = sort->partition_start[part + 1] - start;

		if (count)
			sort_partition(sort->scratch + start, sort->items + start, count);
	}
	return 0;
}

static bool is_sorted(const u64 *items, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (items[i - 1] >> 32 > items[i] >> 32)
			return false;
	return true;
}

int sort_by_upper_half(u64 *items, size_t count)
{
	struct sort sort = { .items = items, .count = count };
	autobulk u64 *scratch = nullptr;
	size_t total = 0;

	if (is_sorted(items, count))
		return 0;
	sort.scratch = scratch = bulk_alloc(count * sizeof(*items));
	if (!scratch)
		return fail_out_of_memory();
	sort.slice_count = min(min(parallel_get_width(), MAX_SLICES), count / ITEMS_PER_THREAD + 1);

	parallel_for(sort.slice_count, count_slice, &sort);
	for (size_t part = 0; part < RADIX; part++) {
		for (size_t slice = 0; slice < sort.slice_count; slice++)
			total += exchange(sort.offsets[slice][part], total);
		sort.partition_start[part + 1] = total;
	}
	parallel_for(sort.slice_count, split_slice, &sort);
	return parallel_for(sort.slice_count, sort_slice, &sort);
}
