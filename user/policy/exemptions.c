#include "policy/exemptions.h"

struct exemption_search {
	const struct policy *policy;
	const struct layer *layer;
	u32 kinds;
	exemption_vec *exemptions;
};

static int add_spared_rule(const struct exemption_search *search, const struct rule *rule)
{
	struct exemption_record record = { .spared = *rule,
					   .overridden = { search->layer->kind, *rule } };

	if (search->exemptions->count >= MAX_EXEMPTIONS ||
	    !layer_is_rule_active(search->layer, rule))
		return 0;
	record.spared.range = rule->extent;
	record.reason = get_guard_reason(search->policy, &record.overridden);
	return vec_push(search->exemptions, record);
}

static int add_if_name(void *search, const struct rule *rule)
{
	return rule->kind == KEY_NAME ? add_spared_rule(search, rule) : 0;
}

static int add_spared_rules(struct exemption_search *search)
{
	const struct rule_set *set = search->layer->set;
	struct rule rule;

	for (enum family family = 0; family < FAMILIES; family++)
		vec_for_each(segment, &set->range_trees[family].segments)
			if (rule_set_get_range(set, family, segment, &rule))
				TRY(add_spared_rule(search, &rule));
	return rule_set_visit_all(set, add_if_name, search);
}

static int add_host(void *context, const struct rule *host)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};
	const struct exemption_search *search = context;
	struct rule_match host_match = { search->layer->kind, *host };
	u32 list_kinds = KIND_BIT(RULE_LIST_BLOCK) | KIND_BIT(RULE_LIST_CANCELLED);
	u32 kinds =
		list_kinds | (host_match.kind == RULE_PROTECTED_HOST ? KIND_BIT(RULE_LIVE_BAN) : 0);
	struct key key;

	rule_get_key(host, &key);
	TRY(policy_lookup(search->policy, &key, &result));
	vec_for_each(match, &result.matches) {
		if (!(KIND_BIT(match->kind) & kinds & search->kinds))
			continue;
		TRY(vec_push(
			search->exemptions,
			(struct exemption_record){ get_guard_reason(search->policy, &host_match),
						   *host, *match }));
		if (KIND_BIT(match->kind) & list_kinds)
			kinds &= ~list_kinds;
	}
	return 0;
}

int policy_find_exemptions(const struct policy *policy, u32 kinds, exemption_vec *exemptions)
{
	struct exemption_search search = { policy, .kinds = kinds, .exemptions = exemptions };
	struct layers layers;

	policy_get_layers(policy, kinds & SPARED_KINDS, &layers);
	for (search.layer = layers.items; search.layer < layers.items + layers.count;
	     search.layer++)
		TRY(add_spared_rules(&search));
	policy_get_layers(policy, KIND_BIT(RULE_PROTECTED_HOST) | KIND_BIT(RULE_EXEMPT_HOST),
			  &layers);
	for (search.layer = layers.items; search.layer < layers.items + layers.count;
	     search.layer++)
		TRY(rule_set_visit_all(search.layer->set, add_host, &search));
	return 0;
}
