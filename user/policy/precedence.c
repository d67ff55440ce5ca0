#include "policy/precedence.h"

#include "policy/live_rules.h"

static const struct rule_set *get_rule_set(const struct policy *policy, enum rule_kind kind,
					   size_t live_set_index)
{
	switch (kind) {
	case RULE_LIVE_ALLOW:
		return &policy->live.sets[live_set_index].allows;
	case RULE_LIST_ALLOW:
		return &policy->rules.allow;
	case RULE_PROTECTED_HOST:
		return &policy->protected_rules;
	case RULE_LIST_EXCEPTION:
		return &policy->exceptions;
	case RULE_EXEMPT_HOST:
		return &policy->exempt_rules;
	case RULE_LIST_BLOCK:
		return &policy->rules.block;
	case RULE_LIVE_BAN:
		return &policy->live.sets[live_set_index].bans;
	case RULE_LIST_SPARED:
		return &policy->spared;
	case RULE_LIVE_SPARED:
		return &policy->live.sets[live_set_index].spared;
	default:
		return nullptr;
	}
}

void policy_get_layers(const struct policy *policy, u32 kinds, struct layers *layers)
{
	layers->count = 0;
	for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++) {
		bool is_live = KIND_BIT(kind) & LIVE_KINDS;
		size_t set_count = is_live ? policy->live.set_count : 1;

		for (size_t i = 0; KIND_BIT(kind) & kinds && i < set_count; i++) {
			const struct rule_set *set = get_rule_set(policy, kind, i);

			if (set && !rule_set_is_empty(set))
				layers->items[layers->count++] =
					(struct layer){ kind, set,
							is_live ? &policy->live : nullptr, i };
		}
	}
}

bool layer_is_rule_active(const struct layer *layer, const struct rule *rule)
{
	return !layer->live || live_rules_is_current(layer->live, layer->live_set_index,
						     layer->kind == RULE_LIVE_ALLOW, rule);
}
