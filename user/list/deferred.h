/*
 * Lines whose meaning depends on the rest of their file. `ADDRESS name` is an entry in a list of
 * addresses but is skipped in a hosts file, and an Adblock $badfilter rule cancels the identical
 * rule anywhere in the file.
 */
#pragma once

#include "policy/rules.h"

/* Identifies an Adblock rule by its key and modifiers. */
struct rule_signature {
	u64 hash;
	origin_t origin;
};

struct deferred_lines {
	struct rule_set mappings; /* the address of each `ADDRESS name` line */
	bool has_hosts_lines;
	VEC(struct rule_signature) signatures;
	u64_vec cancelled_hashes; /* from $badfilter rules */
};

/* Appends `source` to `deferred` and adds `origin_shift` to each origin. Returns 0 or -errno. */
int deferred_append(struct deferred_lines *deferred, const struct deferred_lines *source,
		    origin_t origin_shift);

/*
 * Applies `deferred` to `rules` and to the counts of `list`, which is the last list of `rules`.
 * Call it at the end of each file. Returns 0 or -errno.
 */
int deferred_resolve(struct deferred_lines *deferred, struct rules *rules, struct list_info *list);

/* Frees the memory of `deferred` and leaves it empty. */
void deferred_free(struct deferred_lines *deferred);
