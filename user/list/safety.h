/* Keeps a list from turning protection off or cutting the host off. docs/lists.md has the rules. */
#pragma once

#include "list/read.h"

/* The sizes of `struct rules` before a source was appended. */
struct rules_mark {
	size_t list_count;
	struct rule_set_mark {
		size_t ipv4_count, ipv6_count, range_counts[FAMILIES], name_count;
	} block, allow;
};

struct rules_mark rules_get_mark(const struct rules *rules);

/*
 * Checks the lists that follow `start`. If they are untrusted, moves their local addresses and
 * stray public suffixes to rules->ignored. Returns 0 or -errno.
 */
int safety_apply(struct rules *rules, const struct rules_mark *start,
		 const struct read_options *options);
