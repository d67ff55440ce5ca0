/* Recovers the rules of one list from a finalized policy, for a load that cannot read its source.
 */
#include "policy/policy.h"
#include "policy/search.h"

struct list_copy {
	const struct list_info *source, *target;
	struct rule_set *set;
};

static int copy_rule(void *context, const struct rule *rule)
{
	const struct list_copy *copy = context;
	origin_t line_index = rule->origin - copy->source->first_origin;

	if (line_index >= copy->source->lines)
		return 0;
	return rule_set_add_rule(copy->set, rule, copy->target->first_origin + line_index);
}

int policy_copy_list(const struct policy *policy, u32 list_index, struct rules *rules)
{
	const struct list_info *source = &policy->rules.lists.items[list_index];
	struct list_info *target;
	struct list_copy copy = { source, .set = &rules->allow };

	TRY(lists_add(&rules->lists, source->label, source->allows, &target));
	*target =
		(struct list_info){ target->label,	source->allows,	       target->first_origin,
				    source->lines,	source->entries,       source->skipped,
				    source->unreadable, source->image_position };
	copy.target = target;
	TRY(rule_set_visit_all(&policy->rules.allow, copy_rule, &copy));
	TRY(rule_set_visit_all(&policy->exceptions, copy_rule, &copy));
	copy.set = &rules->block;
	return rule_set_visit_all(&policy->rules.block, copy_rule, &copy);
}
