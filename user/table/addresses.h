/* Builds the address tables that shared/addresses.h searches. */
#pragma once

#include "policy/policy.h"
#include "table/builder.h"

/* Without exact matching, `fpr` bounds the probability that one unlisted address matches. */
int address_tables_build(struct table_builder *builder, const struct policy *policy,
			 enum family family, double fpr);
