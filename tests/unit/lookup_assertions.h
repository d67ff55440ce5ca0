/* Compares policy_lookup() and the queries on live rules with the model in policy_model.h. */
#pragma once

#include "policy/exemptions.h"
#include "policy/live_rules.h"

#include "policy_model.h"

static inline bool is_same_rule(const struct rule_match *match, const struct model_rule *rule)
{
	const struct rule *actual = &match->rule;

	if (actual->kind != rule->key.kind ||
	    (!is_live_kind(match->kind) && actual->origin != rule->origin))
		return false;
	if (actual->kind != KEY_NAME)
		return are_ranges_identical(actual->range, rule->key.range);
	return actual->scope == rule->key.scope && actual->name_length == rule->key.name_length &&
	       memcmp(actual->name, rule->key.name, actual->name_length) == 0;
}

/*
 * The matches must include each live entry, each protected host and the first rule of each list.
 * They may include other matching rules of a list, but no rule twice.
 */
static inline void assert_matches(const struct fixture *fixture, const struct key *query,
				  const struct lookup_result *result)
{
	bool has_list[RULE_KINDS][LIST_COUNT] = {};
	size_t expected_count = 0;

	vec_for_each(rule, &fixture->rules) {
		enum rule_kind kind = model_match_rule(fixture, rule, query);
		bool is_required = kind != RULE_LIST_SPARED;
		u32 match_count = 0;

		if (kind == RULE_KINDS)
			continue;
		if (is_required && !is_live_kind(kind) && kind != RULE_PROTECTED_HOST &&
		    kind != RULE_EXEMPT_HOST)
			is_required =
				!exchange(has_list[kind][rule->origin / LINES_PER_LIST], true);
		vec_for_each(match, &result->matches)
			match_count += match->kind == kind && is_same_rule(match, rule);
		assert_in_range(match_count, is_required, 1);
		expected_count += match_count;
	}
	assert_int_equal(result->matches.count, expected_count);
	for (size_t i = 1; i < result->matches.count; i++)
		assert_true(result->matches.items[i - 1].kind <= result->matches.items[i].kind);
}

static inline enum guard_reason model_get_exclusion_reason(enum key_kind kind,
							   struct range exclusion)
{
	for (size_t i = 0; i < ARRAY_SIZE(model_local_blocks); i++)
		if (kind == (enum key_kind)model_local_blocks[i].family &&
		    are_ranges_identical(exclusion, model_local_blocks[i].range))
			return GUARD_LOCAL_BLOCK;
	return GUARD_NEW_HOST;
}

/* Asserts that `result` describes `query`, which is one address or name. */
static inline void assert_point_result(const struct fixture *fixture, const struct key *query,
				       const struct lookup_result *result)
{
	struct model_result expected = model_lookup(fixture, query);
	const struct model_rule *host =
		expected.first_rules[RULE_PROTECTED_HOST] ?: expected.first_rules[RULE_EXEMPT_HOST];
	const struct rule_match *match = result->deciding_match;
	const struct model_rule *rule = expected.first_rules[expected.deciding_kind];

	if (result->verdict != expected.verdict)
		fail_msg("%s: verdict %d, expected %d", key_to_text(query), result->verdict,
			 expected.verdict);
	assert_matches(fixture, query, result);
	assert_int_equal(!!lookup_result_find(result, KIND_BIT(RULE_LIST_SPARED)),
			 !!expected.first_rules[RULE_LIST_SPARED]);
	assert_int_equal(!match, expected.verdict == LOOKUP_UNLISTED);
	if (!match || !rule)
		return;
	assert_int_equal(match->kind, expected.deciding_kind);
	/* For the broadcast address, a range takes precedence over an earlier single address. */
	if (!is_live_kind(match->kind) &&
	    !(match->kind == RULE_LIST_SPARED && rule->key.range.first == rule->key.range.last))
		assert_true(is_same_rule(match, rule));
	if (query->kind != KEY_NAME)
		assert_true(contains_address(match->rule.extent, query->range.first));
	if (expected.verdict == LOOKUP_SPARED)
		assert_int_equal(
			result->guard_reason,
			host ? host->reason :
			       model_get_exclusion_reason(query->kind, match->rule.extent));
}

/* The lookup defines a wildcard as its domain and a subdomain that has no rule of its own. */
static inline void assert_wildcard_result(const struct fixture *fixture, const struct key *query,
					  const struct lookup_result *result)
{
	struct key domain = make_name_key(query->name, SCOPE_SELF), subdomain = domain;
	enum lookup_verdict domain_verdict = model_lookup(fixture, &domain).verdict;
	enum lookup_verdict subdomain_verdict;
	bool is_domain_reported;

	subdomain.name_length = stpcpy(stpcpy(subdomain.name, "z."), query->name) - subdomain.name;
	subdomain_verdict = model_lookup(fixture, &subdomain).verdict;
	is_domain_reported =
		domain_verdict == LOOKUP_BLOCKED && subdomain_verdict != LOOKUP_BLOCKED;
	assert_point_result(fixture, is_domain_reported ? &domain : &subdomain, result);
	assert_int_equal(result->is_partial, (domain_verdict == LOOKUP_BLOCKED) !=
						     (subdomain_verdict == LOOKUP_BLOCKED));
	if (result->is_partial)
		assert_int_equal(result->remainder_verdict,
				 is_domain_reported ? subdomain_verdict : domain_verdict);
}

struct range_summary {
	bool has_verdict[LOOKUP_SPARED + 1];
	bool has_listed;
	u128 first_blocked, first_listed;
};

static inline void summarize_address(const struct fixture *fixture, const struct key *query,
				     u128 address, struct range_summary *summary)
{
	struct model_result result;
	struct key point;

	if (!contains_address(query->range, address))
		return;
	point = make_address_key((enum family)query->kind, address);
	result = model_lookup(fixture, &point);
	summary->has_verdict[result.verdict] = true;
	summary->has_listed |= result.is_listed;
	if (result.verdict == LOOKUP_BLOCKED)
		summary->first_blocked = min(summary->first_blocked, address);
	if (result.is_listed)
		summary->first_listed = min(summary->first_listed, address);
}

/* The verdict can change only where a rule or an exclusion starts or ends. */
static inline struct range_summary summarize_range(const struct fixture *fixture,
						   const struct key *query)
{
	struct range_summary summary = { .first_blocked = ~(u128)0, .first_listed = ~(u128)0 };

	summarize_address(fixture, query, query->range.first, &summary);
	vec_for_each(rule, &fixture->rules)
		for (u32 i = 0; rule->key.kind == query->kind && i <= rule->exclusion_count; i++) {
			struct range range = i ? rule->exclusions[i - 1] : rule->key.range;

			summarize_address(fixture, query, range.first, &summary);
			summarize_address(fixture, query, range.last + 1, &summary);
		}
	return summary;
}

static inline void assert_range_result(const struct fixture *fixture, const struct key *query,
				       const struct lookup_result *result)
{
	struct range_summary summary = summarize_range(fixture, query);
	const bool *has_verdict = summary.has_verdict;
	struct key point = make_address_key((enum family)query->kind,
					    has_verdict[LOOKUP_BLOCKED] ? summary.first_blocked :
									  summary.first_listed);
	bool has_passing = has_verdict[LOOKUP_UNLISTED] || has_verdict[LOOKUP_ALLOWED] ||
			   has_verdict[LOOKUP_SPARED];

	assert_int_equal(result->is_partial, has_verdict[LOOKUP_BLOCKED] && has_passing);
	if (result->is_partial)
		assert_true(result->remainder_verdict != LOOKUP_BLOCKED &&
			    has_verdict[result->remainder_verdict]);
	if (summary.has_listed)
		assert_point_result(fixture, &point, result);
	else if (result->verdict != LOOKUP_UNLISTED)
		assert_true(
			result->verdict == LOOKUP_ALLOWED &&
			contains_address(result->deciding_match->rule.range, query->range.first) &&
			contains_address(result->deciding_match->rule.range, query->range.last));
}

/* Looks `query` up in `policy`, and asserts that `result` agrees with the model of `fixture`. */
static inline void assert_lookup(const struct fixture *fixture, const struct policy *policy,
				 struct key query, struct lookup_result *result)
{
	/* A query for the subdomains alone has no syntax. */
	if (query.scope == SCOPE_SUBDOMAINS)
		query.scope = SCOPE_SELF;
	assert_success(policy_lookup(policy, &query, result));
	if (query.kind == KEY_NAME && query.scope == SCOPE_SUBTREE) {
		assert_wildcard_result(fixture, &query, result);
	} else if (query.kind != KEY_NAME && query.range.first != query.range.last) {
		assert_range_result(fixture, &query, result);
	} else {
		assert_point_result(fixture, &query, result);
		assert_false(result->is_partial);
	}
}

static inline void assert_random_lookups(const struct fixture *fixture, const struct policy *policy,
					 u32 lookup_count)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};

	while (lookup_count--)
		assert_lookup(fixture, policy, fixture_generate_key(fixture), &result);
}

static inline void assert_live_entries(const struct fixture *fixture, const struct live_rules *live)
{
	for (int i = 0; i < 20; i++) {
		struct key key = fixture_generate_key(fixture);
		bool has_key = false;
		u64 entry_count = 0;

		vec_for_each(rule, &fixture->rules) {
			if (!is_live_kind(rule->kind) || rule->expires_at <= fixture->now_ms)
				continue;
			entry_count++;
			has_key |= are_keys_identical(&rule->key, &key);
		}
		assert_int_equal(live_rules_has_key(live, &key), has_key);
		if (i == 0)
			assert_int_equal(live_rules_count(live), entry_count);
	}
}

/* Runs the queries of `check` and `status` on a corrupted policy. Any result is acceptable. */
static inline void run_unchecked_queries(const struct fixture *fixture, const struct policy *policy)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};
	autovec exemption_vec exemptions = {};

	for (int i = 0; i < 60; i++) {
		struct key key = i < FAMILIES ? make_range_key(i, range_from_prefix(i, 0, 0)) :
						fixture_generate_key(fixture);

		live_rules_has_key(&policy->live, &key);
		assert_success(policy_lookup(policy, &key, &result));
		assert_non_null(guard_reason_get_name(result.guard_reason));
		vec_for_each(match, &result.matches) {
			rule_get_key(&match->rule, &key);
			assert_true(*key_to_text(&key));
		}
	}
	live_rules_count(&policy->live);
	assert_success(policy_find_exemptions(policy, ALL_KINDS, &exemptions));
}

static inline void assert_metadata_equal(const struct rules *actual, const struct rules *expected)
{
	assert_true(actual->preset.fpr == expected->preset.fpr);
	assert_int_equal(actual->preset.filter, expected->preset.filter);
	assert_int_equal(actual->preset.answers_dns, expected->preset.answers_dns);
	assert_int_equal(actual->lists.count, expected->lists.count);
	for (size_t i = 0; i < expected->lists.count; i++) {
		const struct list_info *a = &actual->lists.items[i], *b = &expected->lists.items[i];

		assert_string_equal(a->label, b->label);
		assert_true(a->allows == b->allows && a->first_origin == b->first_origin &&
			    a->lines == b->lines && a->entries == b->entries &&
			    a->skipped == b->skipped && a->unreadable == b->unreadable);
	}
}
