/* Tests a finalized policy without live entries: address lookups, deduplication and exemptions. */
#include "policy/exemptions.h"

#include "lookup_assertions.h"

static void check_lookup(const struct fixture *fixture, struct key query, const void *)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};

	assert_lookup(fixture, &fixture->policy, query, &result);
}

static void address_lookup_returns_the_first_matching_rule(void **)
{
	srandom(1);
	for (int round = 0; round < 600; round++) {
		__cleanup(fixture_free) struct fixture fixture = { .policy.block_local =
									   round % 3 == 0 };
		enum family family = round % FAMILIES;
		u32 bits = get_family_bits(family);

		fixture_generate_ranges(&fixture, family, random() % 80, generate_bits(bits),
					random() % 2 ? bits : random() % bits);
		fixture_visit_boundaries(&fixture, check_lookup, nullptr);
	}
}

/* Enumerates every address, unlike assert_range_result(). */
static void check_range(const struct fixture *fixture, struct key query)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};
	struct range range = query.range;
	u32 blocked_count = 0;

	assert_lookup(fixture, &fixture->policy, query, &result);
	for (u128 address = range.first; address <= range.last; address++) {
		struct key point = make_address_key((enum family)query.kind, address);

		blocked_count += model_lookup(fixture, &point).verdict == LOOKUP_BLOCKED;
	}
	assert_int_equal(result.verdict == LOOKUP_BLOCKED, blocked_count > 0);
	assert_int_equal(result.is_partial,
			 blocked_count && blocked_count <= range.last - range.first);
	if (blocked_count)
		assert_true(ranges_overlap(result.deciding_match->rule.range, range));
}

static void range_is_blocked_if_any_address_is_blocked(void **)
{
	const u128 base = IPV4_ADDRESS(203, 0, 113, 0);

	srandom(2);
	for (int round = 0; round < 200; round++) {
		__cleanup(fixture_free) struct fixture fixture = {};
		enum family family = round % FAMILIES;

		fixture_generate_ranges(&fixture, family, random() % 40, base, 7);
		for (int i = 0; i < 50; i++)
			check_range(&fixture,
				    make_range_key(family, generate_range(family, base, 7)));
	}
}

static void duplicate_address_is_stored_once_with_its_first_origin(void **)
{
	for (enum family family = 0; family < FAMILIES; family++) {
		__cleanup(fixture_free) struct fixture fixture = {};
		const struct rule_set *set = &fixture.policy.rules.block;
		struct rule host;

		for (u32 i = 0; i < 1000; i++)
			fixture_add_rule(&fixture, RULE_LIST_BLOCK,
					 make_address_key(family, 109 - i % 10), i);
		fixture_finalize(&fixture);
		for (u32 i = 0; i < 10; i++) {
			assert_int_equal(rule_set_find_host_index(set, family, 100 + i), i);
			assert_true(rule_set_get_host(set, family, i, &host));
			assert_int_equal(host.origin, 9 - i);
		}
		assert_false(rule_set_get_host(set, family, 10, &host));
	}
}

static void assert_exemption(const struct exemption_record *exemption, enum guard_reason reason,
			     const char *range, const char *rule, origin_t origin)
{
	assert_int_equal(exemption->reason, reason);
	assert_string_equal(range_to_text(IPV4, exemption->spared.range), range);
	assert_string_equal(range_to_text(IPV4, exemption->overridden.rule.range), rule);
	assert_int_equal(exemption->overridden.rule.origin, origin);
}

static struct key make_prefix_key(u32 address, u32 length)
{
	return make_range_key(IPV4, range_from_prefix(IPV4, address, length));
}

static void each_exemption_is_reported_once(void **)
{
	const u32 gateway = IPV4_ADDRESS(11, 0, 0, 1), resolver = IPV4_ADDRESS(12, 0, 0, 1);
	__cleanup(lookup_result_free) struct lookup_result result = {};
	__cleanup(fixture_free) struct fixture fixture = {};
	autovec exemption_vec exemptions = {};

	fixture_add_rule(&fixture, RULE_LIST_BLOCK, make_prefix_key(gateway, 7), 0);
	fixture_add_rule(&fixture, RULE_LIST_BLOCK, make_prefix_key(IPV4_ADDRESS(10, 0, 0, 0), 8),
			 1);
	fixture_add_rule(&fixture, RULE_LIST_BLOCK, make_prefix_key(UINT32_MAX, 32), 2);
	fixture_add_protected_host(&fixture, IPV4, gateway, GUARD_GATEWAY);
	fixture_add_protected_host(&fixture, IPV4, resolver, GUARD_RESOLVER);
	fixture_finalize(&fixture);

	assert_lookup(&fixture, &fixture.policy, make_prefix_key(gateway, 32), &result);
	assert_int_equal(result.verdict, LOOKUP_SPARED);
	assert_lookup(&fixture, &fixture.policy, make_prefix_key(gateway, 24), &result);
	assert_true(result.is_partial);
	assert_success(policy_find_exemptions(&fixture.policy, ALL_KINDS, &exemptions));
	assert_int_equal(exemptions.count, 3);
	assert_exemption(&exemptions.items[0], GUARD_LOCAL_BLOCK, "10.0.0.0/8", "10.0.0.0/7", 0);
	assert_exemption(&exemptions.items[1], GUARD_LOCAL_BLOCK, "255.255.255.255",
			 "255.255.255.255", 2);
	assert_exemption(&exemptions.items[2], GUARD_GATEWAY, "11.0.0.1", "10.0.0.0/7", 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(address_lookup_returns_the_first_matching_rule),
		cmocka_unit_test(range_is_blocked_if_any_address_is_blocked),
		cmocka_unit_test(duplicate_address_is_stored_once_with_its_first_origin),
		cmocka_unit_test(each_exemption_is_reported_once),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
