#include <xxhash.h>

#include "policy/lookup.h"
#include "policy/resolve.h"

#define TAIL_BITS (1 << 16)

struct override_resolver {
	const struct policy *policy;
	struct rule_set *overrides;
	struct lookup_result result;
	const struct rule *rule; /* the blocking rule under test */
	bool is_below_exception;
	/* A bitmap of the last bytes of the exceptions, which spares most rules a search. */
	u8 tail_length;
	u8 tails[TAIL_BITS / 8];
};

int policy_resolve_blocked_names(const struct policy *policy, struct rule_set *blocked)
{
	const struct rule_set *set = &policy->rules.block;

	*blocked = (struct rule_set){
		.names = { set->names.items, set->names.count, 0 },
		.name_text = { set->name_text.items, set->name_text.count, 0 },
	};
	if (policy->rules.lists.count < 2 || !set->names.count)
		return 0;
	/* In a private copy, treat all lists as one. */
	TRY(vec_grow(&blocked->names, sizeof(*set->names.items), 0));
	names_deduplicate(blocked, &(list_vec){});
	return 0;
}

static void override_resolver_free(struct override_resolver *resolver)
{
	lookup_result_free(&resolver->result);
}

/* Returns the list index or enum name_override for one scope of `rule`, or -errno. */
static int look_up_override(struct override_resolver *resolver, const struct rule *rule,
			    enum name_scope scope)
{
	char name[sizeof("*.") + MAX_NAME_TEXT] = "*.";
	const struct rule_match *match;

	memcpy(name + 2, rule->name, rule->name_length);
	TRY(policy_lookup_name(resolver->policy, scope == SCOPE_SELF ? name + 2 : name,
			       ALL_KINDS & ~LIVE_KINDS, &resolver->result));
	match = resolver->result.deciding_match;
	if (match && match->kind == RULE_LIST_BLOCK)
		return find_list_index(&resolver->policy->rules.lists, match->rule.origin);
	return match && match->kind == RULE_LIST_ALLOW ? OVERRIDE_ALLOWED : OVERRIDE_UNLISTED;
}

static int add_override(void *context, const struct rule *rule)
{
	struct override_resolver *resolver = context;
	struct rule part = *rule;
	int self, subdomains;

	if (rule->kind != KEY_NAME)
		return 0;
	if (rule->scope != SCOPE_SUBTREE)
		return rule_set_add_rule(resolver->overrides, rule,
					 TRY(look_up_override(resolver, rule, rule->scope)));
	self = TRY(look_up_override(resolver, rule, SCOPE_SELF));
	subdomains = TRY(look_up_override(resolver, rule, SCOPE_SUBDOMAINS));
	if (self != subdomains) {
		part.scope = SCOPE_SELF;
		TRY(rule_set_add_rule(resolver->overrides, &part, self));
		part.scope = SCOPE_SUBDOMAINS;
	}
	return rule_set_add_rule(resolver->overrides, &part, subdomains);
}

static int add_allowed_name(void *overrides, const struct rule *rule)
{
	return rule->kind == KEY_NAME ? rule_set_add_rule(overrides, rule, OVERRIDE_ALLOWED) : 0;
}

static int match_exception_of_other_list(void *context, const struct rule *exception)
{
	struct override_resolver *resolver = context;
	const list_vec *lists = &resolver->policy->rules.lists;
	const struct rule *rule = resolver->rule;

	resolver->is_below_exception |=
		exception->name_length < rule->name_length &&
		find_list_index(lists, exception->origin) != find_list_index(lists, rule->origin);
	return 0;
}

static u32 hash_tail(const struct override_resolver *resolver, const char *name, u8 length)
{
	return XXH3_64bits(name + length - resolver->tail_length, resolver->tail_length) %
	       TAIL_BITS;
}

static void index_exception_tails(struct override_resolver *resolver)
{
	const struct rule_set *set = &resolver->policy->exceptions;

	resolver->tail_length = MAX_NAME_TEXT;
	vec_for_each(rule, &set->names)
		resolver->tail_length = min(resolver->tail_length, rule->length);
	vec_for_each(rule, &set->names) {
		u32 bit = hash_tail(resolver, set->name_text.items + rule->text, rule->length);

		resolver->tails[bit / 8] |= 1 << bit % 8;
	}
}

/* The override for another list's exception of a parent domain would hide such a rule. */
static int add_if_below_exception(void *context, const struct rule *rule)
{
	struct override_resolver *resolver = context;
	struct key key;
	u32 bit;

	if (rule->name_length <= resolver->tail_length)
		return 0;
	bit = hash_tail(resolver, rule->name, rule->name_length);
	if (!(resolver->tails[bit / 8] >> bit % 8 & 1))
		return 0;
	rule_get_key(rule, &key);
	resolver->rule = rule;
	resolver->is_below_exception = false;
	TRY(rule_set_visit_name(&resolver->policy->exceptions, key.name,
				match_exception_of_other_list, resolver));
	return resolver->is_below_exception ? add_override(resolver, rule) : 0;
}

int policy_resolve_name_overrides(const struct policy *policy, struct rule_set *overrides)
{
	__cleanup(override_resolver_free) struct override_resolver resolver = { policy,
										.overrides =
											overrides };

	TRY(rule_set_visit_all(&policy->rules.allow, add_allowed_name, overrides));
	if (policy->rules.block.names.count) {
		TRY(rule_set_visit_all(&policy->exceptions, add_override, &resolver));
		TRY(rule_set_visit_all(&policy->exempt_rules, add_override, &resolver));
	}
	if (policy->exceptions.names.count && policy->rules.lists.count > 1) {
		const struct rule_set names = { .names = policy->rules.block.names,
						.name_text = policy->rules.block.name_text };

		index_exception_tails(&resolver);
		TRY(rule_set_visit_all(&names, add_if_below_exception, &resolver));
	}
	return rule_set_sort_distinct(overrides, &(list_vec){});
}
