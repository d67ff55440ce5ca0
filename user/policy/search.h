/*
 * Queries on one sorted rule set. They stay within the set's arrays even if those come from a
 * damaged file. lookup.h combines the sets of a policy.
 */
#pragma once

#include "policy/rule_set.h"

/* A rule of any type. */
struct rule {
	enum key_kind kind;
	origin_t origin;
	struct range range;
	struct range extent; /* the contiguous part of `range` that was found */
	const char *name;    /* not terminated; it points into the set */
	u8 name_length;
	u8 scope; /* enum name_scope */
};

/* Returns a negative errno to stop a search with that result, and otherwise 0. */
typedef int rule_visitor(void *context, const struct rule *rule);

/* Returns a rule for `key`, which must outlive it. */
struct rule rule_from_key(const struct key *key);
void rule_get_key(const struct rule *rule, struct key *key);
/* Appends a copy of `rule` to `set`, like rule_set_add(). */
int rule_set_add_rule(struct rule_set *set, const struct rule *rule, origin_t origin);

/* Sets `rule` to the single address at `index`. Returns false past the last one. */
bool rule_set_get_host(const struct rule_set *set, enum family family, size_t index,
		       struct rule *rule);
/* Returns the index of the first single address that is not below `address`. */
size_t rule_set_find_host_index(const struct rule_set *set, enum family family, u128 address);
/* Sets `rule` to the range rule of a segment of set->range_trees. Returns false if it is invalid.
 */
bool rule_set_get_range(const struct rule_set *set, enum family family,
			const struct segment *segment, struct rule *rule);

/* Calls `visit` for each rule that applies to `address`. */
int rule_set_visit_address(const struct rule_set *set, enum family family, u128 address,
			   rule_visitor *visit, void *context);
/* Calls `visit` for each rule that applies to `name`, as the name itself or as a parent. */
int rule_set_visit_name(const struct rule_set *set, const char *name, rule_visitor *visit,
			void *context);
int rule_set_visit_all(const struct rule_set *set, rule_visitor *visit, void *context);

/*
 * Sets `start` to the lowest address in `within` at which a rule that passes `is_eligible` starts
 * to apply. Returns false if there is none.
 */
bool rule_set_find_start(const struct rule_set *set, enum family family, struct range within,
			 bool (*is_eligible)(void *context, const struct rule *rule), void *context,
			 u128 *start);
/*
 * Sets `origin` to that of the rule with exactly the key of `rule`. Returns false if there is none.
 * It requires set->ranges in ascending order, as live rule sets have them.
 */
bool rule_set_find_equal(const struct rule_set *set, const struct rule *rule, origin_t *origin);
