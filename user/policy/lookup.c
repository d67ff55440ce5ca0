#include "policy/lookup.h"

#include "shared/layout.h"

#define LISTED_KINDS (BLOCKING_KINDS | KIND_BIT(RULE_LIST_CANCELLED) | SPARED_KINDS)

struct lookup {
	const struct policy *policy;
	struct lookup_result *result;
	const struct layer *layer; /* being searched */
	struct layers layers;
};

/* For one layer, the next address at which a rule starts. Caching it keeps a range scan linear. */
struct next_start {
	u128 address;
	bool is_none;
};

const struct rule_match *lookup_result_find(const struct lookup_result *result, u32 kinds)
{
	vec_for_each(match, &result->matches)
		if (KIND_BIT(match->kind) & kinds)
			return match;
	return nullptr;
}

static int add_match(void *context, const struct rule *rule)
{
	struct lookup *lookup = context;

	if (!layer_is_rule_active(lookup->layer, rule))
		return 0;
	return vec_push(&lookup->result->matches,
			(struct rule_match){ lookup->layer->kind, *rule });
}

/* Origins of different live rule sets are not comparable, so live entries are ordered by key. */
static int compare_keys(const struct rule *a, const struct rule *b)
{
	if (a->kind == KEY_NAME)
		return b->name_length - a->name_length ?: a->scope - b->scope;
	if (a->range.first != b->range.first)
		return a->range.first < b->range.first ? 1 : -1;
	return (a->range.last > b->range.last) - (a->range.last < b->range.last);
}

static int compare_matches(const void *first, const void *second)
{
	const struct rule_match *a = first, *b = second;

	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	if (KIND_BIT(a->kind) & LIVE_KINDS)
		return compare_keys(&a->rule, &b->rule);
	return (a->rule.origin > b->rule.origin) - (a->rule.origin < b->rule.origin);
}

static void cancel_list_matches(const list_vec *lists, struct lookup_result *result)
{
	bool is_exempt = lookup_result_find(result, KIND_BIT(RULE_EXEMPT_HOST));
	bool has_exception[MAX_EXCEPTION_SCOPES] = {};

	vec_for_each(match, &result->matches)
		if (match->kind == RULE_LIST_EXCEPTION)
			has_exception[get_exception_scope(lists, match->rule.origin)] = true;
	vec_for_each(match, &result->matches) {
		u32 index = find_list_index(lists, match->rule.origin);

		if (match->kind == RULE_LIST_BLOCK &&
		    (is_exempt || has_exception[index] ||
		     has_exception[get_image_scope(lists, index)]))
			match->kind = RULE_LIST_CANCELLED;
	}
}

enum guard_reason get_guard_reason(const struct policy *policy, const struct rule_match *match)
{
	bool is_name = match->rule.kind == KEY_NAME;

	if (match->kind == RULE_LIST_SPARED)
		return is_name ? GUARD_PUBLIC_SUFFIX : GUARD_LOCAL_BLOCK;
	if (match->kind == RULE_LIVE_SPARED)
		return get_exclusion_reason((enum family)match->rule.kind, match->rule.extent);
	if (is_name || match->rule.origin >= policy->protected_hosts.count)
		return GUARD_FEED_SERVER;
	return policy->protected_hosts.items[match->rule.origin].reason;
}

const struct rule_match *lookup_result_decide(const struct lookup_result *result, u32 kinds)
{
	return lookup_result_find(result, kinds & (OVERRIDING_KINDS | BLOCKING_KINDS)) ?:
		       lookup_result_find(result, kinds);
}

static void decide_verdict(const struct policy *policy, struct lookup_result *result)
{
	const struct rule_match *match;

	if (lookup_result_find(result, CANCELLING_KINDS))
		cancel_list_matches(&policy->rules.lists, result);
	if (result->matches.count > 1)
		qsort(result->matches.items, result->matches.count, sizeof(*match),
		      compare_matches);
	match = result->deciding_match = lookup_result_decide(result, ALL_KINDS);
	if (!match) {
		result->verdict = LOOKUP_UNLISTED;
	} else if (KIND_BIT(match->kind) & (ALLOW_KINDS | KIND_BIT(RULE_LIST_EXCEPTION))) {
		result->verdict = LOOKUP_ALLOWED;
	} else if (KIND_BIT(match->kind) & BLOCKING_KINDS) {
		result->verdict = LOOKUP_BLOCKED;
	} else {
		/* A host is unlisted unless some rule would block it. That rule is then reported.
		 */
		result->guard_reason = get_guard_reason(policy, match);
		result->deciding_match = lookup_result_find(result, LISTED_KINDS);
		result->verdict = result->deciding_match ? LOOKUP_SPARED : LOOKUP_UNLISTED;
	}
}

static int lookup_address(struct lookup *lookup, enum family family, u128 address)
{
	lookup->result->matches.count = 0;
	for (size_t i = 0; i < lookup->layers.count; i++) {
		lookup->layer = &lookup->layers.items[i];
		TRY(rule_set_visit_address(lookup->layer->set, family, address, add_match, lookup));
	}
	decide_verdict(lookup->policy, lookup->result);
	return 0;
}

static int lookup_name(struct lookup *lookup, const char *name)
{
	lookup->result->matches.count = 0;
	for (size_t i = 0; i < lookup->layers.count; i++) {
		lookup->layer = &lookup->layers.items[i];
		TRY(rule_set_visit_name(lookup->layer->set, name, add_match, lookup));
	}
	decide_verdict(lookup->policy, lookup->result);
	return 0;
}

static int lookup_wildcard(struct lookup *lookup, const struct key *key)
{
	struct lookup_result *result = lookup->result;
	enum lookup_verdict domain_verdict;

	TRY(lookup_name(lookup, key->name));
	domain_verdict = result->verdict;
	TRY(lookup_name(lookup, key_to_text(key)));
	result->is_partial =
		(domain_verdict == LOOKUP_BLOCKED) != (result->verdict == LOOKUP_BLOCKED);
	result->remainder_verdict =
		domain_verdict == LOOKUP_BLOCKED ? result->verdict : domain_verdict;
	if (result->is_partial && domain_verdict == LOOKUP_BLOCKED)
		return lookup_name(lookup, key->name);
	return 0;
}

static bool is_rule_active(void *layer, const struct rule *rule)
{
	return layer_is_rule_active(layer, rule);
}

/*
 * After a lookup of remainder.first, returns the last address of `remainder` up to which no other
 * lookup is needed: all those addresses are blocked, or all pass for a reason already seen.
 */
static u128 find_end_of_verdict(struct lookup *lookup, enum family family, struct range remainder,
				struct next_start *next_starts)
{
	const struct rule_match *top = lookup_result_decide(lookup->result, ALL_KINDS);
	u32 interrupting_kinds = LISTED_KINDS;
	u128 last = remainder.last;

	if (lookup->result->verdict == LOOKUP_BLOCKED) {
		last = min(last, top->rule.extent.last);
		interrupting_kinds = OVERRIDING_KINDS | CANCELLING_KINDS;
	} else if (lookup_result_find(lookup->result, LISTED_KINDS)) {
		if (KIND_BIT(top->kind) & OVERRIDING_KINDS)
			return min(last, top->rule.extent.last);
		/* A cancelled rule applies again where its exception ends. */
		vec_for_each(match, &lookup->result->matches)
			last = min(last, match->rule.extent.last);
		interrupting_kinds = BLOCKING_KINDS;
	}
	for (size_t i = 0; i < lookup->layers.count && remainder.first < last; i++) {
		struct layer *layer = &lookup->layers.items[i];
		struct next_start *next = &next_starts[i];

		if (!(KIND_BIT(layer->kind) & interrupting_kinds))
			continue;
		if (!next->is_none && next->address <= remainder.first)
			next->is_none = !rule_set_find_start(
				layer->set, family,
				(struct range){ remainder.first + 1, remainder.last },
				is_rule_active, layer, &next->address);
		if (!next->is_none)
			last = min(last, next->address - 1);
	}
	return last;
}

/* Scans `range` until it has seen a blocked and a passing address, or has reached the end. */
static int lookup_range(struct lookup *lookup, enum family family, struct range range)
{
	struct next_start next_starts[ARRAY_SIZE(lookup->layers.items)];
	bool has_blocked = false, has_passing = false, has_listed = false;
	struct lookup_result *result = lookup->result;
	u128 reported_address = range.first;

	memset(next_starts, 0, lookup->layers.count * sizeof(*next_starts));
	for (struct range remainder = range; !has_blocked || !has_passing;) {
		bool is_blocked, is_listed;
		u128 last;

		TRY(lookup_address(lookup, family, remainder.first));
		is_blocked = result->verdict == LOOKUP_BLOCKED;
		is_listed = lookup_result_find(result, LISTED_KINDS);
		if (is_blocked ? !has_blocked : is_listed && !has_listed)
			reported_address = remainder.first;
		if (!is_blocked)
			result->remainder_verdict = result->verdict;
		has_blocked |= is_blocked;
		has_passing |= !is_blocked;
		has_listed |= is_listed;
		last = find_end_of_verdict(lookup, family, remainder, next_starts);
		if (last == range.last)
			break;
		remainder.first = last + 1;
	}

	TRY(lookup_address(lookup, family, reported_address));
	result->is_partial = has_blocked && has_passing;
	if (!has_listed && result->deciding_match &&
	    !range_contains(result->deciding_match->rule.range, range)) {
		result->verdict = LOOKUP_UNLISTED;
		result->deciding_match = nullptr;
	}
	return 0;
}

/* It does not initialise `lookup` as a whole: zeroing the layers would dominate. */
static void begin_lookup(struct lookup *lookup, const struct policy *policy, u32 kinds,
			 struct lookup_result *result)
{
	lookup->policy = policy;
	lookup->result = result;
	policy_get_layers(policy, kinds, &lookup->layers);
	result->is_partial = false;
}

int policy_lookup_name(const struct policy *policy, const char *name, u32 kinds,
		       struct lookup_result *result)
{
	struct lookup lookup;

	begin_lookup(&lookup, policy, kinds, result);
	return lookup_name(&lookup, name);
}

int policy_lookup(const struct policy *policy, const struct key *key, struct lookup_result *result)
{
	struct lookup lookup;

	begin_lookup(&lookup, policy, ALL_KINDS, result);
	if (key->kind == KEY_NAME)
		return key->scope & SCOPE_SUBDOMAINS ? lookup_wildcard(&lookup, key) :
						       lookup_name(&lookup, key->name);
	if (range_is_single_address(key->range))
		return lookup_address(&lookup, (enum family)key->kind, key->range.first);
	return lookup_range(&lookup, (enum family)key->kind, key->range);
}

void lookup_result_free(struct lookup_result *result)
{
	vec_free(&result->matches);
}
