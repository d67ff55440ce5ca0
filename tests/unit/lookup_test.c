/* Tests policy_lookup() on lists, the guard and a stack of live rule sets, against the model. */
#include "lookup_assertions.h"

static void generate_live_set(struct fixture *fixture)
{
	autovec byte_vec records = {};

	for (long edit_count = random() % 16; edit_count; edit_count--)
		fixture_generate_edit(fixture, &records, random() % 2 ? 0 : 1 + random() % 6);
	fixture_add_live_set(fixture, &records);
	fixture->now_ms += random() % 3;
	fixture->policy.live.now_ms = fixture->now_ms;
}

static void lookups_agree_with_the_model(void **)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};
	u32 verdict_counts[LOOKUP_SPARED + 1] = {}, kind_counts[RULE_KINDS] = {};
	u32 partial_count = 0;

	srandom(1);
	for (int round = 0; round < 500; round++) {
		__cleanup(fixture_free) struct fixture fixture = {};

		fixture_generate_policy(&fixture, random() % 60);
		for (int i = round % (MAX_LIVE_RULE_SETS + 1); i; i--)
			generate_live_set(&fixture);
		for (enum family family = 0; family < FAMILIES; family++)
			assert_lookup(&fixture, &fixture.policy,
				      make_range_key(family, range_from_prefix(family, 0, 0)),
				      &result);
		for (int i = 0; i < 150; i++) {
			assert_lookup(&fixture, &fixture.policy, fixture_generate_key(&fixture),
				      &result);
			verdict_counts[result.verdict]++;
			partial_count += result.is_partial;
			vec_for_each(match, &result.matches)
				kind_counts[match->kind]++;
		}
	}
	/* The generator must reach every case. */
	for (size_t i = 0; i < ARRAY_SIZE(verdict_counts); i++)
		assert_in_range(verdict_counts[i], 500, UINT32_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(kind_counts); i++)
		assert_in_range(kind_counts[i], 500, UINT32_MAX);
	assert_in_range(partial_count, 500, UINT32_MAX);
}

static void live_entry_count_and_keys_agree_with_the_model(void **)
{
	srandom(2);
	for (int round = 0; round < 100; round++) {
		__cleanup(fixture_free) struct fixture fixture = {};

		for (int i = 0; i < MAX_LIVE_RULE_SETS; i++) {
			generate_live_set(&fixture);
			assert_live_entries(&fixture, &fixture.policy.live);
		}
	}
}

/* Bans three nested ranges around one address, and returns the index of the one that decides it. */
static u32 get_deciding_ban_index(u32 first_set_size)
{
	const u32 address = IPV4_ADDRESS(203, 0, 113, 100);
	__cleanup(lookup_result_free) struct lookup_result result = {};
	__cleanup(fixture_free) struct fixture fixture = {};
	autovec byte_vec records = {};

	fixture_finalize(&fixture);
	for (u32 i = 0; i < 3; i++) {
		struct range range = { address - i, address + i };

		fixture_add_edit(&fixture, &records, LIVE_BAN,
				 (struct model_rule){ .key = make_range_key(IPV4, range) }, 0);
		if (i + 1 == first_set_size || i == 2) {
			fixture_add_live_set(&fixture, &records);
			records.count = 0;
		}
	}
	assert_lookup(&fixture, &fixture.policy, make_address_key(IPV4, address), &result);
	return address - result.deciding_match->rule.range.first;
}

/* The index files determine where the journal is split into sets, and may affect only speed. */
static void deciding_live_entry_is_independent_of_set_boundaries(void **)
{
	assert_int_equal(get_deciding_ban_index(1), get_deciding_ban_index(3));
	assert_int_equal(get_deciding_ban_index(2), get_deciding_ban_index(3));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookups_agree_with_the_model),
		cmocka_unit_test(live_entry_count_and_keys_agree_with_the_model),
		cmocka_unit_test(deciding_live_entry_is_independent_of_set_boundaries),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
