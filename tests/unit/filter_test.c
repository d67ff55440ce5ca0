#include "table/filter.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "shared/filter.h"

/* FILTER_KERNEL needs privileges, so tests/packet covers its probes. */
static const enum filter_kind kinds[] = { FILTER_BLOCKED, FILTER_CLASSIC, FILTER_CUCKOO,
					  FILTER_QUOTIENT };
static const struct hash_key seed = { 0x243f6a8885a308d3, 0xff51afd7ed558ccd, 0xc4ceb9fe1a85ec53 };

struct fixture {
	struct table_builder builder;
	struct filter filter;
};

/*
 * Builds a filter from the hashes of 0 to distinct_count - 1, each repeated `copies` times, and
 * asserts that it contains them all.
 */
static void build_and_verify(struct fixture *fixture, enum filter_kind kind, u64 distinct_count,
			     u64 copies, double rate)
{
	autofree u64 *hashes = calloc(distinct_count * copies + 1, sizeof(*hashes));
	struct table_builder *builder = &fixture->builder;
	union cache_line *cache_lines;
	u32 unused;

	table_builder_init(builder, kind, false);
	assert_int_equal(table_builder_add_cache_lines(builder, 3, &cache_lines, &unused), 0);
	for (u64 i = 0; i < distinct_count * copies; i++)
		hashes[i] = hash_word(&seed, i % distinct_count);
	assert_int_equal(filter_build(builder, FILTER_NAMES, hashes, distinct_count * copies, rate,
				      &fixture->filter),
			 0);

	cache_lines = bulk_alloc((size_t)builder->tables.cache_line_count * CACHE_LINE_SIZE);
	table_builder_copy_cache_lines(builder, cache_lines);
	builder->tables.cache_lines = cache_lines;
	for (u64 i = 0; i < distinct_count; i++)
		assert_true(filter_may_contain(&builder->tables, &fixture->filter,
					       hash_word(&seed, i)));
}

static void fixture_free(struct fixture *fixture)
{
	bulk_free((void *)fixture->builder.tables.cache_lines);
	table_builder_free(&fixture->builder);
}

static u64 count_false_positives(const struct fixture *fixture, u64 trials)
{
	u64 hits = 0;

	for (u64 i = 0; i < trials; i++)
		hits += filter_may_contain(&fixture->builder.tables, &fixture->filter,
					   hash_word(&seed, ~i));
	return hits;
}

static void contains_every_key_at_every_size(void **)
{
	static const double rates[] = { 0.99, 0.4, EXACT_MODE_FILTER_FPR, 0.01, 1e-4, 1e-8, 1e-12 };
	struct fixture fixture;

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		for (size_t rate = 0; rate < ARRAY_SIZE(rates); rate++) {
			for (u64 keys = 1; keys < 20000; keys = keys * 3 + 1) {
				build_and_verify(&fixture, kinds[kind], keys, 1, rates[rate]);
				assert_true(fixture.builder.filter_stats[FILTER_NAMES].rate <=
					    rates[rate] *
						    (kinds[kind] == FILTER_CLASSIC ? 1.08 : 1));
				fixture_free(&fixture);
			}
		}
	}
}

static void accepts_duplicate_hashes(void **)
{
	struct fixture fixture;

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		build_and_verify(&fixture, kinds[kind], 50, 200, 0.01);
		fixture_free(&fixture);
	}
}

static void absent_filter_contains_nothing(void **)
{
	struct fixture fixture;

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		build_and_verify(&fixture, kinds[kind], 0, 1, 0.01);
		assert_int_equal(count_false_positives(&fixture, 1000), 0);
		fixture_free(&fixture);
	}
}

static void measured_rate_matches_reported_rate(void **)
{
	static const double rates[] = { EXACT_MODE_FILTER_FPR, 1e-2, 1e-3, 1e-4, 1e-5 };
	struct fixture fixture;

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		for (size_t rate = 0; rate < ARRAY_SIZE(rates); rate++) {
			for (u64 keys = 30; keys <= 30000; keys *= 1000) {
				u64 trials = max(20 / rates[rate], 200000);
				double hits, expected;

				build_and_verify(&fixture, kinds[kind], keys, 1, rates[rate]);
				hits = count_false_positives(&fixture, trials);
				expected = fixture.builder.filter_stats[FILTER_NAMES].rate * trials;
				assert_true(hits <= expected + 4 * sqrt(expected) + 1);
				/* In a tiny cuckoo filter, both buckets are often the same. */
				assert_true(hits >= 0.8 * expected - 4 * sqrt(expected));
				fixture_free(&fixture);
			}
		}
	}
}

static void classic_matches_textbook_parameters(void **)
{
	struct fixture fixture;

	build_and_verify(&fixture, FILTER_CLASSIC, 10000, 1, 0.01);
	assert_int_equal(fixture.builder.filter_stats[FILTER_NAMES].bits, 95851);
	assert_int_equal(fixture.builder.filter_stats[FILTER_NAMES].hashes, 7);
	assert_in_range(count_false_positives(&fixture, 200000), 1800, 2200);
	fixture_free(&fixture);
}

static void blocked_size_is_near_optimal(void **)
{
	struct filter_stats stats;
	struct filter filter;

	assert_int_equal(filter_plan(FILTER_BLOCKED, 1000000, 0.01, &filter, &stats), 0);
	assert_in_range(stats.bits, 9585059, 11000000);
	assert_int_equal(
		filter_plan(FILTER_BLOCKED, 1000000, EXACT_MODE_FILTER_FPR, &filter, &stats), 0);
	assert_int_equal(stats.hashes, BLOCKED_WORD_HASHES);
	assert_in_range(stats.bits, 7677000, 9100000);
}

/* Hashes with equal upper bits overflow the buckets or runs of all but very large filters. */
static void build_enlarges_filter_on_overflow(void **)
{
	static const enum filter_kind slotted_kinds[] = { FILTER_CUCKOO, FILTER_QUOTIENT };

	for (size_t kind = 0; kind < ARRAY_SIZE(slotted_kinds); kind++) {
		struct filter filter, initial_plan;
		struct filter_stats stats;
		struct table_builder builder;
		u64 hashes[2000];

		for (u64 i = 0; i < ARRAY_SIZE(hashes); i++)
			hashes[i] = hash_word(&seed, i) >> 6;
		table_builder_init(&builder, slotted_kinds[kind], false);
		assert_int_equal(
			filter_plan(slotted_kinds[kind], 2000, 1e-8, &initial_plan, &stats), 0);
		assert_int_equal(filter_build(&builder, FILTER_NAMES, hashes, 2000, 1e-8, &filter),
				 0);
		assert_true(filter.cells > initial_plan.cells);

		builder.tables.cache_lines = builder.extents.items[0].cache_lines;
		for (u64 i = 0; i < ARRAY_SIZE(hashes); i++)
			assert_true(filter_may_contain(&builder.tables, &filter,
						       hash_word(&seed, i) >> 6));
		table_builder_free(&builder);
	}
}

static void plan_rejects_infeasible_parameters(void **)
{
	struct filter_stats stats;
	struct filter filter;

	for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
		assert_int_equal(filter_plan(kind, 1000, 1e-300, &filter, &stats), -ERANGE);
		assert_int_equal(filter_plan(kind, 4000000000, 1e-6, &filter, &stats), -E2BIG);
		assert_int_equal(filter_plan(kind, 1ULL << 40, 0.5, &filter, &stats), -E2BIG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(contains_every_key_at_every_size),
		cmocka_unit_test(accepts_duplicate_hashes),
		cmocka_unit_test(absent_filter_contains_nothing),
		cmocka_unit_test(measured_rate_matches_reported_rate),
		cmocka_unit_test(classic_matches_textbook_parameters),
		cmocka_unit_test(blocked_size_is_near_optimal),
		cmocka_unit_test(build_enlarges_filter_on_overflow),
		cmocka_unit_test(plan_rejects_infeasible_parameters),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
