#include "policy/resolve.h"

struct range_resolver {
	const struct policy *policy;
	enum family family;
	bool distinguishes_lists;
	segment_vec *ranges;
	/* The exceptions and then the blocked ranges of each scope that has exceptions. */
	segment_vec *scopes;
};

struct exception_search {
	const list_vec *lists;
	u32 list_index;
	bool is_found;
};

static void range_resolver_free(struct range_resolver *resolver)
{
	for (size_t i = 0; resolver->scopes && i < MAX_EXCEPTION_SCOPES; i++)
		vec_free(&resolver->scopes[i]);
	free(resolver->scopes);
}

static int add_exception(void *context, const struct rule *rule)
{
	struct range_resolver *resolver = context;
	u32 scope = get_exception_scope(&resolver->policy->rules.lists, rule->origin);

	if (rule->kind != (enum key_kind)resolver->family)
		return 0;
	return vec_push(&resolver->scopes[scope],
			(struct segment){ rule->range, rank_pack(RULE_LIST_EXCEPTION, 0) });
}

/* Appends `segment` to `scope`, or if that has no exceptions, to the enclosing one. */
static int add_to_scope(struct range_resolver *resolver, u32 scope, struct segment segment)
{
	segment_vec *destination;

	if (!resolver->scopes[scope].count)
		scope = get_image_scope(&resolver->policy->rules.lists, scope);
	destination = resolver->scopes[scope].count ? &resolver->scopes[scope] : resolver->ranges;
	return vec_push(destination, segment);
}

static int subtract_exceptions(struct range_resolver *resolver, u32 scope)
{
	autovec segment_vec segments = exchange(resolver->scopes[scope], (segment_vec){});

	TRY(segments_flatten(&segments));
	vec_for_each(segment, &segments)
		if (rank_get_kind(segment->value) == RULE_LIST_BLOCK)
			TRY(add_to_scope(resolver, scope, *segment));
	return 0;
}

static int add_blocked_ranges(struct range_resolver *resolver)
{
	const struct rules *rules = &resolver->policy->rules;
	const range_rule_vec *range_rules = &rules->block.ranges[resolver->family];
	const segment_vec *segments = &rules->block.range_trees[resolver->family].segments;

	resolver->scopes = calloc(MAX_EXCEPTION_SCOPES, sizeof(*resolver->scopes));
	if (!resolver->scopes)
		return fail_out_of_memory();
	TRY(rule_set_visit_all(&resolver->policy->exceptions, add_exception, resolver));
	TRY(vec_reserve(resolver->ranges, segments->count));
	vec_for_each(segment, segments) {
		u32 index =
			find_list_index(&rules->lists, range_rules->items[segment->value].origin);
		u32 rank = rank_pack(RULE_LIST_BLOCK, resolver->distinguishes_lists ? index : 0);

		TRY(add_to_scope(resolver, index, (struct segment){ segment->range, rank }));
	}
	for (u32 scope = 0; scope < MAX_EXCEPTION_SCOPES; scope++)
		if (resolver->scopes[scope].count)
			TRY(subtract_exceptions(resolver, scope));
	return 0;
}

static int add_layer(const struct layer *layer, enum family family, segment_vec *ranges)
{
	u32 rank = rank_pack(layer->kind, 0);
	struct rule rule;

	vec_for_each(segment, &layer->set->range_trees[family].segments)
		TRY(vec_push(ranges, (struct segment){ segment->range, rank }));
	for (size_t i = 0; rule_set_get_host(layer->set, family, i, &rule); i++)
		TRY(vec_push(ranges, (struct segment){ rule.range, rank }));
	return 0;
}

int policy_resolve_ranges(const struct policy *policy, enum family family, u32 kinds,
			  bool distinguishes_lists, segment_vec *ranges)
{
	__cleanup(range_resolver_free) struct range_resolver resolver = { policy, family,
									  distinguishes_lists,
									  .ranges = ranges };
	struct layers layers;

	policy_get_layers(policy, kinds & ~LIVE_KINDS, &layers);
	for (const struct layer *layer = layers.items; layer < layers.items + layers.count; layer++)
		TRY(layer->kind == RULE_LIST_BLOCK ? add_blocked_ranges(&resolver) :
						     add_layer(layer, family, ranges));
	return segments_flatten(ranges);
}

static int match_exception(void *context, const struct rule *rule)
{
	struct exception_search *search = context;
	u32 scope = get_exception_scope(search->lists, rule->origin);

	search->is_found |= scope == search->list_index ||
			    scope == get_image_scope(search->lists, search->list_index);
	return 0;
}

/* `policy` is nullptr if it has no exceptions of `family`. */
INLINE bool is_cancelled(const struct policy *policy, enum family family, u128 address,
			 u32 list_index)
{
	struct exception_search search;

	if (!policy)
		return false;
	search = (struct exception_search){ &policy->rules.lists, .list_index = list_index };
	rule_set_visit_address(&policy->exceptions, family, address, match_exception, &search);
	return search.is_found;
}

/* `index` is a cursor in `ranges`, for calls with ascending addresses. */
INLINE bool is_decided_by_range(const segment_vec *ranges, size_t *index, u128 address,
				u32 list_index)
{
	while (*index < ranges->count && ranges->items[*index].range.last < address)
		++*index;
	return *index < ranges->count && ranges->items[*index].range.first <= address &&
	       ranges->items[*index].value <= rank_pack(RULE_LIST_BLOCK, list_index);
}

/* The vectors are passed by value, so that the loop does not reload them after each store. */
static int resolve_ipv4(const u64_vec rules, const list_vec lists, const segment_vec ranges,
			const struct policy *policy, u64_vec *hosts)
{
	size_t range_index = 0, count = 0;
	u64 previous = UINT64_MAX;

	TRY(vec_reserve(hosts, rules.count));
	vec_for_each(rule, &rules) {
		u32 address = ipv4_rule_get_address(*rule);
		u32 list_index =
			lists.count > 1 ? find_list_index(&lists, ipv4_rule_get_origin(*rule)) : 0;

		if (!is_cancelled(policy, IPV4, address, list_index) &&
		    exchange(previous, address) != address &&
		    !is_decided_by_range(&ranges, &range_index, address, list_index))
			hosts->items[count++] = ipv4_rule_pack(address, list_index);
	}
	hosts->count = count;
	return 0;
}

static int resolve_ipv6(const ipv6_rule_vec *rules, const list_vec *lists,
			const segment_vec *ranges, const struct policy *policy,
			ipv6_rule_vec *hosts)
{
	const struct ipv6_rule *previous = nullptr;
	size_t range_index = 0;

	vec_for_each(rule, rules) {
		u32 list_index = find_list_index(lists, rule->origin);

		if (is_cancelled(policy, IPV6, rule->address, list_index) ||
		    (previous && previous->address == rule->address))
			continue;
		previous = rule;
		if (!is_decided_by_range(ranges, &range_index, rule->address, list_index))
			TRY(vec_push(hosts, (struct ipv6_rule){ rule->address, list_index }));
	}
	return 0;
}

int policy_resolve_hosts(const struct policy *policy, enum family family, const segment_vec *ranges,
			 u64_vec *ipv4, ipv6_rule_vec *ipv6)
{
	const struct rule_set *exceptions = &policy->exceptions;
	const struct rules *rules = &policy->rules;

	if (!exceptions->ranges[family].count &&
	    !(family == IPV4 ? exceptions->ipv4.count : exceptions->ipv6.count))
		policy = nullptr;
	if (family == IPV4)
		return resolve_ipv4(rules->block.ipv4, rules->lists, *ranges, policy, ipv4);
	return resolve_ipv6(&rules->block.ipv6, &rules->lists, ranges, policy, ipv6);
}
