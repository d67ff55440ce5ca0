/* Tests the host and range tables against the model, with the BPF programs' lookup code. */
#include "shared/addresses.h"
#include "table/build.h"
#include "table/ranges.h"

#include "policy_model.h"

static void assemble_cache_lines(struct table_builder *builder)
{
	builder->tables.cache_lines =
		bulk_alloc((size_t)builder->tables.cache_line_count * CACHE_LINE_SIZE);
	table_builder_copy_cache_lines(builder, (union cache_line *)builder->tables.cache_lines);
}

static void free_tables(struct table_builder *builder)
{
	bulk_free((void *)builder->tables.cache_lines);
	table_builder_free(builder);
}

static void build_tables(struct table_builder *builder, const struct fixture *fixture, double fpr)
{
	struct match_options options = { .fpr = fpr };

	assert_success(tables_build(builder, &fixture->policy, &options));
	assemble_cache_lines(builder);
}

/* Returns the list index, MATCH_PROBABLE, or MATCH_NONE if `address` passes for any reason. */
static int lookup_address(const struct tables *tables, enum family family, u128 address)
{
	int actual = match_address(tables, family, address_from_number(family, address));

	return max(actual, MATCH_NONE);
}

static void check_address(const struct fixture *fixture, struct key query, const void *context)
{
	const struct tables *tables = context;
	int actual = lookup_address(tables, (enum family)query.kind, query.range.first);
	struct model_result expected = model_lookup(fixture, &query);
	const struct model_rule *rule = expected.first_rules[RULE_LIST_BLOCK];

	if (expected.verdict == LOOKUP_BLOCKED)
		assert_int_equal(actual,
				 tables->exact ? rule->origin / LINES_PER_LIST : MATCH_PROBABLE);
	else if (tables->exact || expected.verdict != LOOKUP_UNLISTED)
		assert_int_equal(actual, MATCH_NONE);
}

static void table_lookups_agree_with_the_model(void **)
{
	for (int round = 0; round < 300; round++) {
		__cleanup(fixture_free) struct fixture fixture = { .policy.block_local =
									   round % 5 == 0 };
		__cleanup(free_tables) struct table_builder builder = {};
		enum family family = round % FAMILIES;
		u32 bits = get_family_bits(family);

		fixture_generate_ranges(&fixture, family, random() % 200, generate_bits(bits),
					random() % 2 ? bits : random() % bits);
		build_tables(&builder, &fixture, round % 3 ? 0 : 0.1);
		fixture_visit_boundaries(&fixture, check_address, &builder.tables);
	}
}

static void table_lookups_agree_with_the_model_for_protected_hosts(void **)
{
	for (int round = 0; round < 200; round++) {
		__cleanup(fixture_free) struct fixture fixture = {};
		__cleanup(free_tables) struct table_builder builder = {};

		fixture_generate_policy(&fixture, random() % 80);
		build_tables(&builder, &fixture, round % 3 ? 0 : 0.1);
		fixture_visit_boundaries(&fixture, check_address, &builder.tables);
	}
}

/* An SSH client is exempt from false positives only. */
static void listed_ssh_client_matches_without_exact_tables(void **)
{
	const u32 client = IPV4_ADDRESS(203, 0, 113, 7);
	__cleanup(fixture_free) struct fixture fixture = {};
	__cleanup(free_tables) struct table_builder builder = {};

	fixture_add_rule(&fixture, RULE_LIST_BLOCK, make_address_key(IPV4, client), 0);
	fixture_add_protected_host(&fixture, IPV4, client, GUARD_SSH_CLIENT);
	fixture_finalize(&fixture);
	build_tables(&builder, &fixture, 0.1);
	assert_int_equal(lookup_address(&builder.tables, IPV4, client), MATCH_PROBABLE);
}

/* The hosts are `stride` apart, so that the address after each is unlisted. */
static void check_hosts(enum family family, u32 count, u128 stride)
{
	__cleanup(fixture_free) struct fixture fixture = { .policy.block_local = true };
	__cleanup(free_tables) struct table_builder builder = {};

	for (u32 i = 0; i < count; i++)
		fixture_add_rule(&fixture, RULE_LIST_BLOCK, make_address_key(family, i * stride),
				 get_distributed_origin(i, count));
	fixture_finalize(&fixture);
	build_tables(&builder, &fixture, 0);
	vec_for_each(rule, &fixture.rules) {
		struct address next_address =
			address_from_number(family, rule->key.range.first + 1);

		assert_int_equal(lookup_address(&builder.tables, family, rule->key.range.first),
				 rule->origin / LINES_PER_LIST);
		/* Bypass the filter, which would mask most incorrect results. */
		assert_int_equal(hosts_find(&builder.tables, family, next_address,
					    hash_host(&builder.tables.key, family, next_address)),
				 MATCH_NONE);
	}
}

static void host_table_contains_every_host_at_each_size(void **)
{
	for (u32 count = 1; count < 100000; count += 1 + count) {
		check_hosts(IPV4, count, 2);
		check_hosts(IPV4, count, 1 << 15);
		check_hosts(IPV6, count, 2);
		check_hosts(IPV6, count, (u128)1 << 64);
	}
}

/* Segments of two addresses, with a gap of one, up to the family's last address. */
static void check_tree(enum family family, u32 count)
{
	u128 first = get_family_max_address(family) - 3 * (u128)count + 1;
	autovec segment_vec segments = {};
	__cleanup(free_tables) struct table_builder builder = {};
	struct range_table table = {};

	for (u32 i = 0; i < 3 * count; i += 3) {
		struct segment segment = { { first + i + 1, first + i + 2 }, i / 3 };

		assert_success(vec_append(&segments, &segment, 1));
	}
	table_builder_init(&builder, FILTER_BLOCKED, true);
	assert_success(ranges_build(&builder, family, &segments, &table));
	assemble_cache_lines(&builder);
	assert_int_equal(
		ranges_find(&builder.tables, &table, family, address_from_number(family, 0)),
		NO_RANGE);
	for (u32 i = 0; i < 3 * count; i++)
		assert_int_equal(ranges_find(&builder.tables, &table, family,
					     address_from_number(family, first + i)),
				 i % 3 ? i / 3 : NO_RANGE);
}

static void range_tree_lookup_is_correct_around_each_power_of_two(void **)
{
	for (enum family family = 0; family < FAMILIES; family++)
		for (u32 power_of_two = 1; power_of_two <= 4096; power_of_two *= 2)
			for (u32 count = power_of_two - 1; count <= power_of_two + 1; count++)
				check_tree(family, count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_lookups_agree_with_the_model),
		cmocka_unit_test(table_lookups_agree_with_the_model_for_protected_hosts),
		cmocka_unit_test(listed_ssh_client_matches_without_exact_tables),
		cmocka_unit_test(host_table_contains_every_host_at_each_size),
		cmocka_unit_test(range_tree_lookup_is_correct_around_each_power_of_two),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
