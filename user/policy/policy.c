#include "policy/policy.h"

#include "policy/search.h"

static int add_spared_block(struct rule_set *spared, enum family family, struct range_rule rule,
			    struct range block)
{
	vec_for_each(segment, &spared->range_trees[family].segments)
		if (ranges_equal(segment->range, block))
			return 0;
	return rule_set_add_extent(spared, family, rule, block);
}

/* Sets `exclusions` to the local blocks that a blocking rule covers, and records them as spared. */
static int exclude_local_blocks(struct policy *policy, enum family family, struct range_rule rule,
				struct exclusions *exclusions)
{
	TRY(exclusions_select(exclusions, rule.range, local_blocks[family].ranges,
			      policy->block_local ? 0 : local_blocks[family].count));
	for (u32 i = 0; i < exclusions->count; i++)
		TRY(add_spared_block(&policy->spared, family, rule, exclusions->ranges[i]));
	return 0;
}

static int append_flattened(segment_vec *segments, segment_vec *list_segments)
{
	TRY(segments_flatten(list_segments));
	if (segments->count)
		TRY(vec_append(segments, list_segments->items, list_segments->count));
	else
		*list_segments = exchange(*segments, *list_segments);
	list_segments->count = 0;
	return 0;
}

/*
 * Within a list, the first rule wins an overlap. So an address matches at most one segment for
 * each list, however deeply its ranges nest.
 */
static int index_ranges(struct policy *policy, struct rule_set *set, enum family family)
{
	const range_rule_vec *rules = &set->ranges[family];
	segment_vec *segments = &set->range_trees[family].segments;
	autovec segment_vec list_segments = {};
	struct exclusions exclusions = {};
	u32 list_index = 0;

	for (size_t i = 0; i < rules->count; i++) {
		u32 rule_list_index = find_list_index(&policy->rules.lists, rules->items[i].origin);

		if (exchange(list_index, rule_list_index) != rule_list_index)
			TRY(append_flattened(segments, &list_segments));
		if (set == &policy->rules.block)
			TRY(exclude_local_blocks(policy, family, rules->items[i], &exclusions));
		TRY(rule_set_add_segments(set, family, i, &exclusions, &list_segments));
	}
	return append_flattened(segments, &list_segments);
}

/* 255.255.255.255 is the only local block that a single address covers. It sorts last. */
static int exclude_broadcast(struct policy *policy)
{
	struct rule_set *block = &policy->rules.block;
	struct exclusions exclusions;
	struct rule rule;
	size_t index = rule_set_find_host_index(block, IPV4, UINT32_MAX);

	if (!rule_set_get_host(block, IPV4, index, &rule))
		return 0;
	TRY(exclude_local_blocks(policy, IPV4, (struct range_rule){ rule.range, rule.origin },
				 &exclusions));
	if (exclusions.count)
		block->ipv4.count = index;
	return 0;
}

static int index_protected_hosts(struct policy *policy)
{
	vec_for_each(host, &policy->protected_hosts) {
		struct rule rule = { (enum key_kind)host->family,
				     .range = range_from_address(host->address) };
		bool is_exempt =
			host->reason == GUARD_SSH_SESSION || host->reason == GUARD_FEED_SERVER;

		if (host->reason != GUARD_SSH_CLIENT)
			TRY(rule_set_add_rule(is_exempt ? &policy->exempt_rules :
							  &policy->protected_rules,
					      &rule, host - policy->protected_hosts.items));
	}
	vec_for_each(name, &policy->feed_server_names) {
		struct rule rule = { KEY_NAME, .name = *name, .name_length = strlen(*name),
				     .scope = SCOPE_SELF };

		if (is_valid_name(*name, strlen(*name), SCOPE_SELF))
			TRY(rule_set_add_rule(&policy->exempt_rules, &rule, 0));
	}
	TRY(rule_set_sort(&policy->exempt_rules));
	names_deduplicate(&policy->exempt_rules, &(list_vec){});
	return rule_set_sort(&policy->protected_rules);
}

static int add_ignored_rule(void *spared, const struct rule *rule)
{
	if (rule->kind == KEY_NAME)
		return rule_set_add_rule(spared, rule, rule->origin);
	return rule_set_add_extent(spared, (enum family)rule->kind,
				   (struct range_rule){ rule->range, rule->origin }, rule->range);
}

static int add_allow_or_exception(void *context, const struct rule *rule)
{
	struct policy *policy = context;
	const list_vec *lists = &policy->rules.lists;
	const struct list_info *list =
		lists->count ? &lists->items[find_list_index(lists, rule->origin)] : nullptr;
	bool is_allowlist = !list || (list->allows && !list->image_position);

	return rule_set_add_rule(is_allowlist ? &policy->rules.allow : &policy->exceptions, rule,
				 rule->origin);
}

static int separate_exceptions(struct policy *policy)
{
	__cleanup(rule_set_free) struct rule_set mixed =
		exchange(policy->rules.allow, (struct rule_set){});

	return rule_set_visit_all(&mixed, add_allow_or_exception, policy);
}

int policy_finalize(struct policy *policy)
{
	TRY(separate_exceptions(policy));
	for (enum family family = 0; family < FAMILIES; family++) {
		TRY(index_ranges(policy, &policy->rules.block, family));
		TRY(index_ranges(policy, &policy->rules.allow, family));
		TRY(index_ranges(policy, &policy->exceptions, family));
	}
	TRY(rules_sort(&policy->rules));
	TRY(rule_set_sort_distinct(&policy->exceptions, &policy->rules.lists));
	TRY(exclude_broadcast(policy));
	TRY(rule_set_visit_all(&policy->rules.ignored, add_ignored_rule, &policy->spared));
	TRY(rule_set_sort(&policy->spared));
	return index_protected_hosts(policy);
}

void policy_free(struct policy *policy)
{
	rules_free(&policy->rules);
	vec_free(&policy->protected_hosts);
	strings_free(&policy->feed_server_names);
	rule_set_free(&policy->exceptions);
	rule_set_free(&policy->protected_rules);
	rule_set_free(&policy->exempt_rules);
	rule_set_free(&policy->spared);
}

void live_rule_set_free(struct live_rule_set *set)
{
	rule_set_free(&set->bans);
	rule_set_free(&set->allows);
	rule_set_free(&set->spared);
	vec_free(&set->expiry_times);
}
