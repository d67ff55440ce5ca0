/* Tests that both sorts are stable, at the item item_counts where they switch algorithms. */
#include "util/sort.h"

#include "policy/rule_set.h"

#include "assertions.h"
#include "random_keys.h"

static const u32 item_counts[] = { 0, 1, 2, 48, 49, 1000, 70000 };

/* Returns a key in which `bits` bits are random, starting at bit `shift`. */
static u128 generate_sort_key(u32 bits, u32 shift)
{
	return ~(generate_bits(bits) << shift);
}

static void check_upper_halves(u32 count, u32 bits, u32 shift)
{
	autofree u64 *items = calloc(count + 1, sizeof(*items));
	autofree u32 *keys = calloc(count + 1, sizeof(*keys));

	for (u32 i = 0; i < count; i++) {
		keys[i] = generate_sort_key(bits, shift);
		items[i] = (u64)keys[i] << 32 | i;
	}
	assert_success(sort_by_upper_half(items, count));
	for (u32 i = 0; i < count; i++) {
		assert_int_equal(items[i] >> 32, keys[(u32)items[i]]);
		assert_true(!i || items[i - 1] < items[i]);
	}
}

static void sort_by_upper_half_is_stable(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(item_counts); i++) {
		check_upper_halves(item_counts[i], 32, 0);
		for (u32 shift = 0; shift < 32; shift += 7)
			check_upper_halves(item_counts[i], 4, shift);
	}
}

static void sort_by_upper_half_ignores_the_lower_half(void **)
{
	u64 items[] = { 2ULL << 32 | 9, 2ULL << 32 | 1, 1ULL << 32 | 7, 1ULL << 32 | 3 };
	const u64 expected[] = { items[2], items[3], items[0], items[1] };

	assert_success(sort_by_upper_half(items, ARRAY_SIZE(items)));
	assert_memory_equal(items, expected, sizeof(expected));
}

/* A sparse `mask` produces runs that are equal in the first 32 differing bits, recursively. */
static void check_wide_keys(u32 count, u128 mask)
{
	autofree struct ipv6_rule *records = calloc(count + 1, sizeof(*records));
	autofree u128 *keys = calloc(count + 1, sizeof(*keys));

	for (u32 i = 0; i < count; i++) {
		keys[i] = ~(generate_bits(128) & mask);
		records[i] = (struct ipv6_rule){ keys[i], i };
	}
	assert_success(sort_by_wide_key(records, count, sizeof(*records)));
	for (u32 i = 0; i < count; i++) {
		const struct ipv6_rule *record = &records[i];

		assert_true(record->address == keys[record->origin]);
		assert_true(!i || record[-1].address < record->address ||
			    (record[-1].address == record->address &&
			     record[-1].origin < record->origin));
	}
}

static void sort_by_wide_key_is_stable(void **)
{
	const u128 one = 1;
	const u128 masks[] = { ~(u128)0, UINT64_MAX, 7, one << 32 | 1,
			       one << 127 | one << 90 | one << 50 | 3 };

	for (size_t i = 0; i < ARRAY_SIZE(item_counts); i++)
		for (size_t mask = 0; mask < ARRAY_SIZE(masks); mask++)
			check_wide_keys(item_counts[i], masks[mask]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sort_by_upper_half_is_stable),
		cmocka_unit_test(sort_by_upper_half_ignores_the_lower_half),
		cmocka_unit_test(sort_by_wide_key_is_stable),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
