#include "policy/live_rules.h"

struct superseded_count {
	struct live_rules earlier;
	bool is_allow;
	u64 count;
};

static const struct rule_set *get_rule_set(const struct live_rule_set *set, bool is_allow)
{
	return is_allow ? &set->allows : &set->bans;
}

static bool is_unexpired(const struct live_rules *live, size_t set_index, origin_t origin)
{
	const u64_vec *expiry_times = &live->sets[set_index].expiry_times;

	return origin < expiry_times->count && expiry_times->items[origin] > live->now_ms;
}

bool live_rules_is_current(const struct live_rules *live, size_t set_index, bool is_allow,
			   const struct rule *rule)
{
	origin_t origin;

	if (!is_unexpired(live, set_index, rule->origin))
		return false;
	for (size_t i = set_index + 1; i < live->set_count; i++)
		if (rule_set_find_equal(get_rule_set(&live->sets[i], is_allow), rule, &origin))
			return false;
	return true;
}

/* The newest set that has the key of `rule` decides. */
u64 live_rules_find(const struct live_rules *live, bool is_allow, struct rule *rule,
		    size_t *set_index)
{
	for (size_t i = live->set_count; i--;) {
		if (!rule_set_find_equal(get_rule_set(&live->sets[i], is_allow), rule,
					 &rule->origin))
			continue;
		*set_index = i;
		return is_unexpired(live, i, rule->origin) ?
			       live->sets[i].expiry_times.items[rule->origin] :
			       0;
	}
	return 0;
}

static bool has_active_rule(const struct live_rules *live, bool is_allow, const struct rule *rule)
{
	struct rule found_rule = *rule;
	size_t set_index;

	return live_rules_find(live, is_allow, &found_rule, &set_index);
}

bool live_rules_has_key(const struct live_rules *live, const struct key *key)
{
	struct rule rule = rule_from_key(key);

	return has_active_rule(live, false, &rule) || has_active_rule(live, true, &rule);
}

static int count_if_superseding(void *context, const struct rule *rule)
{
	struct superseded_count *superseded = context;

	superseded->count += has_active_rule(&superseded->earlier, superseded->is_allow, rule);
	return 0;
}

/* The first set is the largest by far, and takes only a scan of its expiry times. */
u64 live_rules_count(const struct live_rules *live)
{
	struct superseded_count superseded = { .earlier = *live };
	u64 unexpired_count = 0;

	for (size_t i = 0; i < live->set_count; i++) {
		vec_for_each(expires_at, &live->sets[i].expiry_times)
			unexpired_count += *expires_at > live->now_ms;
		superseded.earlier.set_count = i;
		for (int is_allow = 0; i && is_allow < 2; is_allow++) {
			superseded.is_allow = is_allow;
			rule_set_visit_all(get_rule_set(&live->sets[i], is_allow),
					   count_if_superseding, &superseded);
		}
	}
	return unexpired_count - superseded.count;
}
