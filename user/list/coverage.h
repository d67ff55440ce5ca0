/* Detects rules that match too much of the Internet. docs/lists.md documents the limits. */
#pragma once

#include "policy/rules.h"

/* Selects the rules that are checked together. A zeroed scope selects all, as for `add`. */
struct coverage_scope {
	const list_vec *lists;	      /* names the list and line in the message; may be nullptr */
	const struct list_info *list; /* selects the rules of this item of `lists`, if set */
	bool allows; /* the rules allow; with `lists`, selects the rules of allowlists */
};

/*
 * Checks the widest entry and the merged coverage of the ranges and names in `set`, which need not
 * be sorted. Returns 0, -ECANCELED with a message that suggests --force, or -ENOMEM.
 */
int coverage_check(const struct rule_set *set, const struct coverage_scope *scope);
