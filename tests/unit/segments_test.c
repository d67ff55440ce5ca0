/* Tests segments_flatten() against an array with the value of each address in a small window. */
#include "policy/segments.h"

#include "assertions.h"
#include "random_keys.h"

#define WINDOW_BITS 8
#define WINDOW_SIZE (1 << WINDOW_BITS)
#define NO_VALUE UINT32_MAX

/* Returns the first segment that ends on or after `address`, or nullptr. */
static const struct segment *find_segment(const segment_vec *segments, u128 address)
{
	vec_for_each(segment, segments)
		if (segment->range.last >= address)
			return segment;
	return nullptr;
}

static void generate_segments(segment_vec *segments, u128 base, u32 *expected_values)
{
	memset(expected_values, 0xff, WINDOW_SIZE * sizeof(*expected_values));
	for (long count = random() % 100; count; count--) {
		struct segment segment = { generate_range(IPV6, base, WINDOW_BITS), random() % 6 };

		segment.range.last = min(segment.range.last, base + WINDOW_SIZE - 1);
		assert_success(vec_append(segments, &segment, 1));
		for (u128 offset = segment.range.first - base; offset <= segment.range.last - base;
		     offset++)
			expected_values[offset] = min(expected_values[offset], segment.value);
	}
}

static void check_window(u128 base)
{
	autovec segment_vec segments = {};
	u32 expected_values[WINDOW_SIZE];
	size_t run_count = 0;

	generate_segments(&segments, base, expected_values);
	assert_success(segments_flatten(&segments));
	for (u32 offset = 0; offset < WINDOW_SIZE; offset++) {
		const struct segment *segment = find_segment(&segments, base + offset);
		bool is_covered = segment && segment->range.first <= base + offset;

		assert_int_equal(is_covered ? segment->value : NO_VALUE, expected_values[offset]);
		run_count += is_covered &&
			     (!offset || expected_values[offset - 1] != expected_values[offset]);
	}
	assert_int_equal(segments.count, run_count);
}

static void flatten_keeps_the_lowest_value_and_merges_adjacent_segments(void **)
{
	for (int round = 0; round < 300; round++) {
		check_window(0);
		check_window(generate_bits(128 - WINDOW_BITS) << WINDOW_BITS);
		check_window(get_family_max_address(IPV6) - WINDOW_SIZE + 1);
	}
}

static void segment_can_span_the_address_space(void **)
{
	const struct segment input[] = { { { 0, get_family_max_address(IPV6) }, 2 },
					 { { 5, 5 }, 1 } };
	autovec segment_vec segments = {};

	assert_success(vec_append(&segments, input, ARRAY_SIZE(input)));
	assert_success(segments_flatten(&segments));
	assert_int_equal(segments.count, 3);
	assert_true(ranges_equal(segments.items[2].range,
				 (struct range){ 6, get_family_max_address(IPV6) }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flatten_keeps_the_lowest_value_and_merges_adjacent_segments),
		cmocka_unit_test(segment_can_span_the_address_space),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
