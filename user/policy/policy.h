/* Everything that decides a key: the lists, the lock-out guard, and the live entries. */
#pragma once

#include "policy/lockout.h"
#include "policy/rules.h"

#define MAX_LIVE_RULE_SETS 16

/*
 * The final state of each key that a part of the journal edits. It supersedes the same keys in
 * earlier sets, so a deletion is a rule that has expired.
 */
struct live_rule_set {
	struct rule_set bans;
	struct rule_set allows;
	struct rule_set spared; /* the exclusions of `bans`, with the same origins */
	u64_vec expiry_times;	/* by origin, in milliseconds since boot */
};

struct live_rules {
	const struct live_rule_set *sets; /* oldest first */
	size_t set_count;
	u64 now_ms; /* since boot */
};

struct policy {
	struct rules rules;
	bool block_local; /* the guard spares no local block */
	protected_host_vec protected_hosts;
	string_vec feed_server_names; /* exempt from the lists; normalised as in struct key */
	struct live_rules live;	      /* borrowed */

	/* Set by policy_finalize(). */
	struct rule_set exceptions; /* of the blocklists, moved out of rules.allow */
	/* In these two, the origin of an address is an index in protected_hosts. */
	struct rule_set protected_rules;
	struct rule_set exempt_rules;
	/* Each local block with the first rule that covers it, and rules.ignored. */
	struct rule_set spared;
};

/* Applies the guard to the rules and makes them searchable. Call it once. */
int policy_finalize(struct policy *policy);
/* Appends the list at `list_index` of a finalized `policy`, with its rules, to `rules`. */
int policy_copy_list(const struct policy *policy, u32 list_index, struct rules *rules);
void policy_free(struct policy *policy);
void live_rule_set_free(struct live_rule_set *set);
