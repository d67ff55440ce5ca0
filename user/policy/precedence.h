/* The order in which a policy's rules decide. Lookups and table builders both follow it. */
#pragma once

#include "policy/policy.h"
#include "policy/search.h"

/* Highest precedence first. Within a kind, the rule with the lowest origin decides. */
enum rule_kind {
	RULE_LIVE_ALLOW,
	RULE_LIST_ALLOW,
	RULE_PROTECTED_HOST,
	/* These two cancel matches of RULE_LIST_BLOCK, and hide no live ban. */
	RULE_LIST_EXCEPTION, /* those within its scope: see get_exception_scope() */
	RULE_EXEMPT_HOST,    /* those of every list */
	RULE_LIST_BLOCK,
	RULE_LIVE_BAN,
	/* The remaining kinds only explain why a key passes. */
	RULE_LIST_CANCELLED,
	/* The part of a blocking rule that the guard excluded. */
	RULE_LIST_SPARED,
	RULE_LIVE_SPARED,
	RULE_KINDS,
};

/* Sets of kinds, as bit masks. */
#define KIND_BIT(kind) (1U << (kind))
#define ALLOW_KINDS (KIND_BIT(RULE_LIVE_ALLOW) | KIND_BIT(RULE_LIST_ALLOW))
#define OVERRIDING_KINDS (ALLOW_KINDS | KIND_BIT(RULE_PROTECTED_HOST))
#define CANCELLING_KINDS (KIND_BIT(RULE_LIST_EXCEPTION) | KIND_BIT(RULE_EXEMPT_HOST))
#define BLOCKING_KINDS (KIND_BIT(RULE_LIST_BLOCK) | KIND_BIT(RULE_LIVE_BAN))
#define SPARED_KINDS (KIND_BIT(RULE_LIST_SPARED) | KIND_BIT(RULE_LIVE_SPARED))
#define LIVE_KINDS \
	(KIND_BIT(RULE_LIVE_ALLOW) | KIND_BIT(RULE_LIVE_BAN) | KIND_BIT(RULE_LIVE_SPARED))
#define ALL_KINDS (KIND_BIT(RULE_KINDS) - 1)

/* One rule set of a policy. */
struct layer {
	enum rule_kind kind;
	const struct rule_set *set;
	const struct live_rules *live; /* nullptr unless the kind is one of LIVE_KINDS */
	size_t live_set_index;
};

struct layers {
	size_t count;
	struct layer items[RULE_KINDS * MAX_LIVE_RULE_SETS];
};

/* Sets `layers` to the non-empty rule sets of the given `kinds`, highest precedence first. */
void policy_get_layers(const struct policy *policy, u32 kinds, struct layers *layers);
/* Returns false for a live entry that has expired, or that a later edit supersedes. */
bool layer_is_rule_active(const struct layer *layer, const struct rule *rule);
