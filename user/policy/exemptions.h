/* What the lock-out guard has spared from a policy's rules. */
#pragma once

#include "policy/lookup.h"

#define MAX_EXEMPTIONS 1000

struct exemption_record {
	enum guard_reason reason;
	struct rule spared;	      /* its key is what passes */
	struct rule_match overridden; /* the rule that would have blocked it */
};

typedef VEC(struct exemption_record) exemption_vec;

/*
 * Appends each key that the guard spares from a rule of the given `kinds`: once for the lists, and
 * once for each live ban. It stops after MAX_EXEMPTIONS ranges and names of rules.
 */
int policy_find_exemptions(const struct policy *policy, u32 kinds, exemption_vec *exemptions);
