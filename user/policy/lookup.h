/* The policy lookup: which rules match a key, and which one decides it. */
#pragma once

#include "policy/precedence.h"

enum lookup_verdict {
	LOOKUP_UNLISTED,
	LOOKUP_BLOCKED,
	LOOKUP_ALLOWED,
	LOOKUP_SPARED,
};

struct rule_match {
	enum rule_kind kind;
	struct rule rule;
};

/* Starts zeroed, and can be reused for many lookups. It points into the policy. */
struct lookup_result {
	enum lookup_verdict verdict;
	/* The rule that blocks or allows the key, or that the guard overrode; nullptr if unlisted.
	 */
	const struct rule_match *deciding_match;
	enum guard_reason guard_reason; /* if the verdict is LOOKUP_SPARED */
	/* The key is a range or wildcard that is blocked only in part, and why the rest passes. */
	bool is_partial;
	enum lookup_verdict remainder_verdict;
	/*
	 * Every match, highest precedence first. For a range or wildcard, these are the matches of
	 * the first address or name in it that has the verdict.
	 */
	VEC(struct rule_match) matches;
};

/* Looks `key` up in a finalized policy. A range is blocked if any address in it is. */
int policy_lookup(const struct policy *policy, const struct key *key, struct lookup_result *result);
/*
 * Looks one name up among the rules of `kinds`. No rule has the label "*", so it stands for any
 * subdomain without a rule of its own.
 */
int policy_lookup_name(const struct policy *policy, const char *name, u32 kinds,
		       struct lookup_result *result);
/* Returns the first match whose kind is in the mask `kinds`, or nullptr. */
const struct rule_match *lookup_result_find(const struct lookup_result *result, u32 kinds);
/* Returns the match that would decide if the policy had only rules of `kinds`, or nullptr. */
const struct rule_match *lookup_result_decide(const struct lookup_result *result, u32 kinds);
/* Returns why the guard spares a key, for a match of a host or of SPARED_KINDS. */
enum guard_reason get_guard_reason(const struct policy *policy, const struct rule_match *match);
void lookup_result_free(struct lookup_result *result);
