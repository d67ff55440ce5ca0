/* Tests name rules and name tables against a model that compares strings. */
#include "policy/search.h"
#include "table/build.h"
#include "table/names.h"

#include "assertions.h"

#define LIST_COUNT 4
#define ALLOWLIST_INDEX 3
#define LINES_PER_LIST 1000000

struct fixture {
	struct policy policy;
	struct table_builder builder;
	VEC(struct key) keys[2]; /* blocked and allowed, in the order of their origins */
	u32_vec origins[2];
	bool is_dense; /* names use two labels only */
};

static void add_rule(struct fixture *fixture, bool allows, const struct key *key, origin_t origin)
{
	struct rule_set *set = allows ? &fixture->policy.rules.allow : &fixture->policy.rules.block;

	assert_success(rule_set_add(set, key, origin));
	assert_success(vec_append(&fixture->keys[allows], key, 1));
	assert_success(vec_append(&fixture->origins[allows], &origin, 1));
}

static void build_tables(struct fixture *fixture, double fpr)
{
	for (int i = 0; i < LIST_COUNT; i++) {
		struct list_info *list;

		assert_success(rules_add_list(&fixture->policy.rules, "list", i == ALLOWLIST_INDEX,
					      &list));
		list->lines = LINES_PER_LIST;
	}
	assert_success(policy_finalize(&fixture->policy));
	assert_success(tables_build(&fixture->builder, &fixture->policy,
				    &(struct match_options){ .fpr = fpr }));
	fixture->builder.tables.cache_lines =
		bulk_alloc(fixture->builder.tables.cache_line_count * CACHE_LINE_SIZE);
	table_builder_copy_cache_lines(&fixture->builder,
				       (union cache_line *)fixture->builder.tables.cache_lines);
}

static void fixture_free(struct fixture *fixture)
{
	bulk_free((void *)fixture->builder.tables.cache_lines);
	table_builder_free(&fixture->builder);
	policy_free(&fixture->policy);
	for (int i = 0; i < 2; i++) {
		vec_free(&fixture->keys[i]);
		vec_free(&fixture->origins[i]);
	}
}

static int lookup_name(const struct fixture *fixture, const char *name)
{
	int result = name_tables_match(&fixture->builder.tables, name, strlen(name));

	return result == MATCH_FALSE_POSITIVE ? MATCH_NONE : result;
}

static int update_min_origin(void *context, const struct rule *rule)
{
	long *origin = context;

	if (*origin < 0 || rule->origin < *origin)
		*origin = rule->origin;
	return 0;
}

/* Returns the lowest origin among the block rules for `name`, or -1. */
static long find_origin(const struct fixture *fixture, const char *name)
{
	long origin = -1;

	assert_success(rule_set_visit_name(&fixture->policy.rules.block, name, update_min_origin,
					   &origin));
	return origin;
}

static bool model_matches_name(const struct key *rule, const struct key *name)
{
	int prefix_length = name->name_length - rule->name_length;

	if (prefix_length < 0 || !streq(name->name + prefix_length, rule->name))
		return false;
	if (prefix_length == 0)
		return rule->scope & SCOPE_SELF;
	return rule->scope & SCOPE_SUBDOMAINS && name->name[prefix_length - 1] == '.';
}

/* Returns the origin of the first rule of list `list_index` that matches `name`, or -1. */
static long model_find_origin(const struct fixture *fixture, bool allows, u32 list_index,
			      const struct key *name)
{
	for (size_t i = 0; i < fixture->keys[allows].count; i++)
		if (fixture->origins[allows].items[i] / LINES_PER_LIST == list_index &&
		    model_matches_name(&fixture->keys[allows].items[i], name))
			return fixture->origins[allows].items[i];
	return -1;
}

/* Returns the result of the tables, and sets `first_origin` to that of the first block rule. */
static int model_match(const struct fixture *fixture, const struct key *name, long *first_origin)
{
	int match = MATCH_NONE;

	*first_origin = -1;
	for (int list_index = ALLOWLIST_INDEX - 1; list_index >= 0; list_index--) {
		long origin = model_find_origin(fixture, false, list_index, name);

		if (origin >= 0)
			*first_origin = origin;
		if (origin >= 0 && model_find_origin(fixture, true, list_index, name) < 0)
			match = list_index;
	}
	return model_find_origin(fixture, true, ALLOWLIST_INDEX, name) < 0 ? match : MATCH_ALLOWED;
}

/* Uses few distinct labels, so that names often repeat, nest, and differ in one byte. */
static struct key generate_name_key(const struct fixture *fixture, int min_label_count)
{
	static const char *const labels[] = {
		"a", "b", "ab", "com", "example", "xexample", "exbmple", "seventeen-letters"
	};
	struct key key = { .kind = KEY_NAME, .scope = 1 + random() % SCOPE_SUBTREE };
	char *end = key.name;

	for (int remaining_count = min_label_count + random() % 3; remaining_count > 0;
	     remaining_count--)
		end = stpcpy(
			stpcpy(end,
			       labels[random() % (fixture->is_dense ? 2 : ARRAY_SIZE(labels))]),
			remaining_count > 1 ? "." : "");
	key.name_length = end - key.name;
	return key;
}

static void add_random_rules(struct fixture *fixture, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		origin_t origin = (u64)i * LIST_COUNT * LINES_PER_LIST / count;
		bool is_in_allowlist = origin / LINES_PER_LIST == ALLOWLIST_INDEX;
		struct key key = generate_name_key(fixture, i % 19 || is_in_allowlist ? 3 : 1);

		if (!is_in_allowlist || i % 4 == 0)
			add_rule(fixture, is_in_allowlist || random() % 4 == 0, &key, origin);
	}
}

static void lookups_agree_with_the_model(void **)
{
	u32 result_counts[3] = {};

	srandom(1);
	for (u32 round = 0; round < 200; round++) {
		__cleanup(fixture_free) struct fixture fixture = { .is_dense = round % 10 };

		add_random_rules(&fixture, fixture.is_dense ? random() % 40 : round * 10);
		build_tables(&fixture, 0);
		for (int i = 0; i < (fixture.is_dense ? 300 : 1000); i++) {
			struct key name = generate_name_key(&fixture, 1 + i % 4);
			long origin;
			int expected = model_match(&fixture, &name, &origin);

			assert_int_equal(find_origin(&fixture, name.name), origin);
			assert_int_equal(lookup_name(&fixture, name.name), expected);
			result_counts[(expected >= MATCH_NONE) + (expected >= 0)]++;
		}
	}
	for (int i = 0; i < 3; i++)
		assert_true(result_counts[i] > 100);
}

static void lookup_compares_every_byte_at_every_length(void **)
{
	__cleanup(fixture_free) struct fixture fixture = {};

	for (u32 length = 1; length <= MAX_NAME_TEXT; length++) {
		struct key key = { .kind = KEY_NAME, .scope = SCOPE_SELF, .name_length = length };

		for (u32 i = 0; i < length; i++)
			key.name[i] = (length - i) % 2 || i == 0 ? 'z' : '.';
		add_rule(&fixture, false, &key, length);
	}
	build_tables(&fixture, 0);
	/* With one bucket and no filter, only the comparison distinguishes names. */
	((u32 *)fixture.builder.tables.cache_lines)[1] =
		((u32 *)fixture.builder.tables
			 .cache_lines)[fixture.builder.tables.names.blocked.buckets];
	fixture.builder.tables.names.blocked.buckets = 1;
	fixture.builder.tables.names.blocked.filter.keys = 0;

	vec_for_each(key, &fixture.keys[0])
		for (char *letter = key->name; (letter = strchr(letter, 'z')); letter++) {
			*letter = 'y';
			assert_int_equal(lookup_name(&fixture, key->name), MATCH_NONE);
			*letter = 'Z';
			assert_int_equal(lookup_name(&fixture, key->name), 0);
		}
}

static struct key make_numbered_key(const char *prefix, u32 number, enum name_scope scope)
{
	struct key key = { .kind = KEY_NAME, .scope = scope };

	key.name_length = sprintf(key.name, "%s%u.example", prefix, number);
	return key;
}

static void false_positive_rate_bounds_the_sum_over_all_suffixes(void **)
{
	static const char *const prefixes[] = { "n", "a.n", "b.a.n", "c.b.a.n" };
	__cleanup(fixture_free) struct fixture fixture = {};
	const u32 listed_count = 40000, probe_count = 100000;
	const double rate = 0.02;
	u32 hit_count = 0;

	for (u32 i = 0; i < listed_count; i++) {
		struct key key = make_numbered_key(prefixes[i % 4], i, SCOPE_SUBTREE);

		add_rule(&fixture, i == 0, &key, i ?: ALLOWLIST_INDEX * LINES_PER_LIST);
	}
	build_tables(&fixture, rate);
	assert_int_equal(fixture.builder.filter_stats[FILTER_NAMES].probes, 4 * NAMES_PER_PACKET);
	assert_true(fixture.builder.tables.cache_line_count * CACHE_LINE_SIZE < 3 * listed_count);
	for (u32 i = 0; i < listed_count; i++)
		assert_int_equal(lookup_name(&fixture, make_numbered_key("d.c.b.a.n", i, 0).name),
				 i ? MATCH_PROBABLE : MATCH_ALLOWED);
	for (u32 i = listed_count; i < listed_count + probe_count; i++)
		hit_count += lookup_name(&fixture, make_numbered_key("d.c.b.a.n", i, 0).name) ==
			     MATCH_PROBABLE;
	assert_in_range(hit_count, 1, 1.2 * probe_count * rate / NAMES_PER_PACKET);
}

static void search_stays_in_bounds_of_corrupted_arrays(void **)
{
	__cleanup(fixture_free) struct fixture fixture = {};

	add_random_rules(&fixture, 500);
	build_tables(&fixture, 0);
	vec_for_each(rule, &fixture.policy.rules.block.names) {
		rule->text = UINT32_MAX - random() % 1000;
		rule->hash ^= random() % 2 ? random() << 1 : 0;
	}
	vec_for_each(key, &fixture.keys[0])
		assert_int_equal(find_origin(&fixture, key->name), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookups_agree_with_the_model),
		cmocka_unit_test(lookup_compares_every_byte_at_every_length),
		cmocka_unit_test(false_positive_rate_bounds_the_sum_over_all_suffixes),
		cmocka_unit_test(search_stays_in_bounds_of_corrupted_arrays),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
