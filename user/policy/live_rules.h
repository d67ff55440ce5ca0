/* Which rules of a stack of live rule sets are active. `is_allow` selects allows or bans. */
#pragma once

#include "policy/policy.h"
#include "policy/search.h"

/* Returns whether `rule`, from the set at `set_index`, has neither expired nor been superseded. */
bool live_rules_is_current(const struct live_rules *live, size_t set_index, bool is_allow,
			   const struct rule *rule);
/*
 * Returns the expiry time of the active rule with exactly the key of `rule`, and sets rule->origin
 * and `set_index` to its position. Returns 0 if there is none.
 */
u64 live_rules_find(const struct live_rules *live, bool is_allow, struct rule *rule,
		    size_t *set_index);
/* Returns whether an active ban or allow has exactly `key`. */
bool live_rules_has_key(const struct live_rules *live, const struct key *key);
/* Returns the number of active bans and allows. */
u64 live_rules_count(const struct live_rules *live);
