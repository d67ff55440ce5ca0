/* The order of a rule set's names, and the search for one name. */
#pragma once

#include "policy/rule_set.h"

/* Sorts set->names for names_find(). Rules for the same name are adjacent, by ascending origin. */
int names_sort(struct rule_set *set);
/* Returns the rules of a sorted set whose name is exactly `text`, as a borrowed vector. */
name_rule_vec names_find(const struct rule_set *set, const char *text, size_t length);
bool name_rules_have_equal_text(const struct rule_set *set, const struct name_rule *a,
				const struct name_rule *b);

/* Returns false for a rule from a damaged file, whose text is outside set->name_text. */
static inline bool name_rule_is_in_bounds(const struct rule_set *set, const struct name_rule *rule)
{
	return (size_t)rule->text + rule->length <= set->name_text.count;
}
