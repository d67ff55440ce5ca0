/* Tests the interval tree against a linear scan of its segments. */
#include "policy/interval_tree.h"

#include "assertions.h"
#include "random_keys.h"

#define MAX_SEGMENTS 130
#define WINDOW_BITS 7

static int count_visit(void *context, const struct segment *segment)
{
	u32 *visit_counts = context;

	visit_counts[segment->value]++;
	return 0;
}

static void check_tree(u32 segment_count, u128 base)
{
	__cleanup(interval_tree_free) struct interval_tree tree = {};
	struct range ranges[MAX_SEGMENTS];

	for (u32 i = 0; i < segment_count; i++) {
		ranges[i] = generate_range(IPV6, base, WINDOW_BITS);
		assert_success(vec_push(&tree.segments, (struct segment){ ranges[i], i }));
	}
	assert_success(interval_tree_build(&tree));
	for (u128 address = base - 1; address != base + (2 << WINDOW_BITS); address++) {
		u32 visit_counts[MAX_SEGMENTS] = {};

		assert_success(interval_tree_visit(&tree, address, count_visit, visit_counts));
		for (u32 i = 0; i < segment_count; i++)
			assert_int_equal(visit_counts[i],
					 ranges[i].first <= address && address <= ranges[i].last);
	}
}

static void each_containing_segment_is_visited_once(void **)
{
	srandom(1);
	for (u32 segment_count = 0; segment_count <= MAX_SEGMENTS; segment_count++) {
		check_tree(segment_count, 0);
		check_tree(segment_count, ((u128)1 << 64) - (1 << WINDOW_BITS));
		check_tree(segment_count, ~(u128)0 << WINDOW_BITS);
	}
}

static int fail_after_countdown(void *context, const struct segment *)
{
	int *remaining_count = context;

	return --*remaining_count ? 0 : -ECANCELED;
}

static void visit_stops_at_the_first_error(void **)
{
	__cleanup(interval_tree_free) struct interval_tree tree = {};

	for (u32 i = 0; i < 20; i++)
		assert_success(vec_push(&tree.segments, (struct segment){ { i, 100 }, i }));
	assert_success(interval_tree_build(&tree));
	for (int i = 1; i <= 20; i++) {
		int remaining_count = i;

		assert_int_equal(
			interval_tree_visit(&tree, 50, fail_after_countdown, &remaining_count),
			-ECANCELED);
		assert_int_equal(remaining_count, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_containing_segment_is_visited_once),
		cmocka_unit_test(visit_stops_at_the_first_error),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
