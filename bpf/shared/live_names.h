/* Lookup of a name and its suffixes in the live table. */
#pragma once

#include "shared/live_table.h"

/* The mutable state of a lookup. In BPF it is stored in a map: see bounded_loop(). */
struct live_name_query {
	struct suffix suffix;
	u32 scope; /* the enum name_scope bit that a matching entry must have */
	u32 text_word;
	u32 roles; /* enum live_role bits found so far */
	bool is_equal;
};

struct live_name_search {
	struct live_view view;
	struct live_name_query *query;
	struct name *name;
};

/* bounded_loop() callback: compares word `index` of query->suffix with the stored text. */
static inline long live_compare_word(u32 index, void *context)
{
	const struct live_name_search *search = context;
	struct live_name_query *query = search->query;
	u64 i = index, stored = live_read_word(&search->view, query->text_word + i);

	barrier_var(i);
	query->is_equal =
		i < NAME_WORDS && stored == get_suffix_word(search->name, &query->suffix, i);
	return query->is_equal ? LOOP_CONTINUE : LOOP_BREAK;
}

/* bounded_loop() callback: compares query->suffix with slot `probe` of its probe sequence. */
static inline long live_probe_name_slot(u32 probe, void *context)
{
	const struct live_name_search *search = context;
	struct live_name_query *query = search->query;
	const struct live_slot *slot = live_get_slot(&search->view, query->suffix.hash, probe);

	if (!slot || !slot->tag)
		return LOOP_BREAK;
	if (slot->tag != live_make_name_key(&query->suffix).tag ||
	    slot->prefix.high != query->suffix.hash ||
	    !(slot->role >> LIVE_SCOPE_SHIFT & query->scope))
		return LOOP_CONTINUE;
	query->text_word = slot->prefix.low;
	bounded_loop(query->suffix.last_index + 1, live_compare_word, context);
	if (query->is_equal && live_slot_is_active(&search->view, slot))
		query->roles |= slot->role;
	return LOOP_CONTINUE;
}

/* bounded_loop() callback: looks up the suffix with the `index`th label count in use. */
static inline long live_lookup_suffix(u32 index, void *context)
{
	const struct live_name_search *search = context;
	const struct live_header *header = &search->view.first->header;
	struct live_name_query *query = search->query;
	u8 labels = live_get_length(header, LIVE_NAMES, index);

	if (labels > search->name->labels)
		return LOOP_CONTINUE;
	query->scope = labels == search->name->labels ? SCOPE_SELF : SCOPE_SUBDOMAINS;
	query->suffix = live_get_suffix(header, search->name, labels);
	if (live_filter_may_contain(&search->view, query->suffix.hash))
		bounded_loop(LIVE_MAX_PROBES, live_probe_name_slot, context);
	return LOOP_CONTINUE;
}

/*
 * Returns the LIVE_ROLE_BAN and LIVE_ROLE_ALLOW bits of the active entries that match search->name.
 * It overwrites the hashes of the name, because the live table has its own hash key.
 */
INLINE u32 live_find_name_roles(struct live_name_search *search)
{
	const struct live_header *header = &search->view.first->header;

	name_compute_hashes(search->name, &header->key);
	search->query->roles = 0;
	bounded_loop(header->length_count[LIVE_NAMES], live_lookup_suffix, search);
	return search->query->roles & (LIVE_ROLE_BAN | LIVE_ROLE_ALLOW);
}
