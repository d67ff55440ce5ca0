/* Tests the range iterator against a bitmap of a small window, and the selection of exclusions. */
#include "policy/exclusions.h"

#include "assertions.h"

#define WINDOW_SIZE 64

struct window {
	enum family family;
	u128 base; /* aligned to WINDOW_SIZE */
	struct range range;
	struct exclusions exclusions;
	bool is_included[WINDOW_SIZE];
};

/* Exclusions may be adjacent, and may touch both ends of the range. */
static void generate_window(struct window *window)
{
	u32 first = random() % 2 ? 0 : random() % WINDOW_SIZE;
	u32 last = random() % 2 ? WINDOW_SIZE - 1 : first + random() % (WINDOW_SIZE - first);
	u32 exclusion_interval = 1 + random() % 8;

	window->range = (struct range){ window->base + first, window->base + last };
	for (u32 start = first, end; start <= last; start = end) {
		end = start + 1 + random() % 12;
		end = min(end, last + 1);
		if (random() % exclusion_interval)
			memset(window->is_included + start, true, end - start);
		else
			window->exclusions.ranges[window->exclusions.count++] =
				(struct range){ window->base + start, window->base + end - 1 };
	}
}

static u32 get_run_length(const struct window *window, u32 start)
{
	u32 end = start;

	while (end < WINDOW_SIZE && window->is_included[end])
		end++;
	return end - start;
}

static void check_ranges(const struct window *window)
{
	struct range_iterator iterator = range_iterate(window->range, &window->exclusions);
	struct range range;

	for (u32 offset = 0; offset < WINDOW_SIZE; offset++) {
		u32 run_length = get_run_length(window, offset);

		if (!run_length)
			continue;
		assert_true(range_iterator_next(&iterator, &range));
		assert_true(range.first == window->base + offset);
		offset += run_length - 1;
		assert_true(range.last == window->base + offset);
	}
	assert_false(range_iterator_next(&iterator, &range));
	assert_false(range_iterator_next(&iterator, &range));
}

static void check_prefixes(const struct window *window)
{
	struct range_iterator iterator = range_iterate(window->range, &window->exclusions);
	u128 first;
	u32 length;

	for (u32 offset = 0; offset < WINDOW_SIZE; offset++) {
		u32 run_length = get_run_length(window, offset), host_bits = 0;

		if (!run_length)
			continue;
		while (offset % (2U << host_bits) == 0 && 2U << host_bits <= run_length)
			host_bits++;
		assert_true(range_iterator_next_prefix(&iterator, window->family, &first, &length));
		assert_true(first == window->base + offset);
		assert_int_equal(length, (window->family == IPV4 ? 32 : 128) - host_bits);
		offset += (1U << host_bits) - 1;
	}
	assert_false(range_iterator_next_prefix(&iterator, window->family, &first, &length));
}

static void iterator_returns_maximal_ranges_and_prefixes(void **)
{
	srandom(1);
	for (int round = 0; round < 8000; round++) {
		struct window window = { .family = round % FAMILIES };

		if (random() % 2)
			window.base = get_family_max_address(window.family) - (WINDOW_SIZE - 1);
		generate_window(&window);
		check_ranges(&window);
		check_prefixes(&window);
	}
}

static void entire_family_is_one_prefix(void **)
{
	for (enum family family = 0; family < FAMILIES; family++) {
		struct range range = { 0, get_family_max_address(family) };
		struct range_iterator iterator = range_iterate(range, &(struct exclusions){});
		u128 first;
		u32 length;

		assert_true(range_iterator_next_prefix(&iterator, family, &first, &length));
		assert_true(first == 0 && length == 0);
		assert_false(range_iterator_next_prefix(&iterator, family, &first, &length));
	}
}

static void selection_skips_nested_and_overlapping_candidates(void **)
{
	const struct range candidates[] = { { 5, 10 },	{ 10, 20 }, { 12, 12 },
					    { 20, 20 }, { 21, 30 }, { 30, 31 } };
	const struct range expected[] = { { 10, 20 }, { 21, 30 } };
	struct exclusions exclusions;

	assert_success(exclusions_select(&exclusions, (struct range){ 10, 30 }, candidates,
					 ARRAY_SIZE(candidates)));
	assert_int_equal(exclusions.count, ARRAY_SIZE(expected));
	assert_memory_equal(exclusions.ranges, expected, sizeof(expected));
}

static void selection_rejects_too_many_exclusions(void **)
{
	struct range candidates[MAX_EXCLUSIONS + 1], range = { 0, MAX_EXCLUSIONS };
	struct exclusions exclusions;

	for (u32 i = 0; i < ARRAY_SIZE(candidates); i++)
		candidates[i] = (struct range){ i, i };
	assert_success(exclusions_select(&exclusions, range, candidates, MAX_EXCLUSIONS));
	assert_int_equal(exclusions_select(&exclusions, range, candidates, MAX_EXCLUSIONS + 1),
			 -E2BIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(iterator_returns_maximal_ranges_and_prefixes),
		cmocka_unit_test(entire_family_is_one_prefix),
		cmocka_unit_test(selection_skips_nested_and_overlapping_candidates),
		cmocka_unit_test(selection_rejects_too_many_exclusions),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
