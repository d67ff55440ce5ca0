/* Builds all static tables of a policy. */
#pragma once

#include "policy/policy.h"
#include "table/builder.h"

/* Initialises and fills `builder`, which the caller frees also after an error. */
int tables_build(struct table_builder *builder, const struct policy *policy,
		 const struct match_options *options);
/* Returns the probability that some filter matches an unlisted packet, in the worse family. */
double get_expected_fpr(const struct filter_stats stats[FILTER_ROLES]);
