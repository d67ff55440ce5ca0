/*
 * The policy lookup for all keys at once, which is what the table builders need. It covers the
 * lists and the guard; live entries have a table of their own.
 */
#pragma once

#include "policy/precedence.h"
#include "shared/layout.h"

/* A rank orders rules as policy_lookup() does, by kind and then by list. The lowest decides. */
static inline u32 rank_pack(enum rule_kind kind, u32 list_index)
{
	return kind * MAX_LISTS + list_index;
}

static inline enum rule_kind rank_get_kind(u32 rank)
{
	return rank / MAX_LISTS;
}

static inline u32 rank_get_list_index(u32 rank)
{
	return rank % MAX_LISTS;
}

/*
 * Sets `ranges` to disjoint segments whose value is the rank of the deciding rule among `kinds`.
 * A list's exceptions are subtracted from its ranges, and single blocked addresses are left to
 * policy_resolve_hosts(). The list index is 0 unless the rule blocks and `distinguishes_lists` is
 * set, so that adjacent segments merge.
 */
int policy_resolve_ranges(const struct policy *policy, enum family family, u32 kinds,
			  bool distinguishes_lists, segment_vec *ranges);
/*
 * Sets `ipv4` or `ipv6` to the distinct blocked addresses that no segment of `ranges`
 * decides. Each has the index of its list as its origin.
 */
int policy_resolve_hosts(const struct policy *policy, enum family family, const segment_vec *ranges,
			 u64_vec *ipv4, ipv6_rule_vec *ipv6);
/*
 * Sets `blocked` to the names that the lists block before any override applies. It borrows from
 * `policy`, and the caller frees it with rule_set_free().
 */
int policy_resolve_blocked_names(const struct policy *policy, struct rule_set *blocked);
/*
 * Sets `overrides` to sorted names whose origin is a list index or an enum name_override. The
 * longest one that applies to a name decides it; if none does, the blocked names decide.
 */
int policy_resolve_name_overrides(const struct policy *policy, struct rule_set *overrides);
