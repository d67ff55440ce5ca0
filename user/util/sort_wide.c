/* Sorts an index on the first 32 bits in which the keys differ, then each run of ties. */
#include "util/sort.h"

#include "util/error.h"
#include "util/memory.h"

#define SHORT_RUN 48

struct records {
	const char *items;
	size_t size;
};

static u128 get_key(const struct records *records, u64 entry)
{
	return *(const u128 *)(records->items + (u32)entry * records->size);
}

static void sort_short_run(const struct records *records, u64 *index, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		u64 entry = index[i];
		size_t position = i;

		for (; position && get_key(records, index[position - 1]) > get_key(records, entry);
		     position--)
			index[position] = index[position - 1];
		index[position] = entry;
	}
}

static int sort_index(const struct records *records, u64 *index, size_t count)
{
	u128 differing_bits = 0;
	int shift = 0;

	if (count <= SHORT_RUN) {
		sort_short_run(records, index, count);
		return 0;
	}
	for (size_t i = 1; i < count; i++)
		differing_bits |= get_key(records, index[i]) ^ get_key(records, index[0]);
	while (differing_bits >> shift > UINT32_MAX)
		shift++;
	for (size_t i = 0; i < count; i++)
		index[i] = (u64)(get_key(records, index[i]) >> shift) << 32 | (u32)index[i];
	TRY(sort_by_upper_half(index, count));

	for (size_t start = 0, end; shift && start < count; start = end) {
		for (end = start + 1; end < count && index[end] >> 32 == index[start] >> 32;)
			end++;
		TRY(sort_index(records, index + start, end - start));
	}
	return 0;
}

int sort_by_wide_key(void *records, size_t count, size_t record_size)
{
	struct records unsorted = { records, record_size };
	autobulk char *sorted = nullptr;
	autobulk u64 *index = nullptr;
	size_t sorted_count = 1;

	while (sorted_count < count &&
	       get_key(&unsorted, sorted_count - 1) <= get_key(&unsorted, sorted_count))
		sorted_count++;
	if (sorted_count >= count)
		return 0;

	index = bulk_alloc(count * sizeof(*index));
	if (!index)
		return fail_out_of_memory();
	for (size_t i = 0; i < count; i++)
		index[i] = i;
	TRY(sort_index(&unsorted, index, count));

	sorted = bulk_alloc(count * record_size);
	if (!sorted)
		return fail_out_of_memory();
	for (size_t i = 0; i < count; i++)
		memcpy(sorted + i * record_size, unsorted.items + (u32)index[i] * record_size,
		       record_size);
	memcpy(records, sorted, count * record_size);
	return 0;
}
