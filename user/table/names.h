/* Builds the static name tables. bpf/shared/name_lookup.h looks names up in them. */
#pragma once

#include "policy/policy.h"
#include "shared/name.h"
#include "table/builder.h"

/*
 * Builds builder->tables.names from a finalized `policy`. Unless the builder is in
 * exact mode, `rate` bounds the probability that a packet with only unlisted names matches. Returns
 * 0 or -errno.
 */
int name_tables_build(struct table_builder *builder, const struct policy *policy, double rate);

/*
 * Returns the list index or enum match that the program finds for the `length` bytes of `text`, at
 * most MAX_NAME_TEXT. An allowed name is MATCH_ALLOWED, whether or not it is listed.
 */
int name_tables_match(const struct tables *tables, const char *text, size_t length);

/* Fills `name` from the `length` bytes of `text`, with its labels and its hashes under `key`. */
void name_prepare(struct name *name, const struct hash_key *key, const char *text, size_t length);
