/* Address lookup in the live table. user/live/table.h writes the table. */
#pragma once

#include "shared/live_table.h"

/* The mutable state of a lookup. In BPF it is stored in a map: see bounded_loop(). */
struct live_query {
	struct address address;
	u32 family;
	u32 excluded_levels;
	struct live_key key;
	u64 hash;
	u32 roles; /* enum live_role bits found so far */
};

struct live_search {
	struct live_view view;
	struct live_query *query;
};

/* Returns LOOP_BREAK once the result is final: a ban matched, and the table has no allows. */
INLINE long live_get_loop_action(const struct live_search *search)
{
	return search->query->roles & LIVE_ROLE_BAN &&
			       !(search->view.first->header.roles & LIVE_ROLE_ALLOW) ?
		       LOOP_BREAK :
		       LOOP_CONTINUE;
}

/* bounded_loop() callback: compares query->key with slot `probe` of its probe sequence. */
static inline long live_probe_prefix_slot(u32 probe, void *context)
{
	const struct live_search *search = context;
	struct live_query *query = search->query;
	const struct live_slot *slot = live_get_slot(&search->view, query->hash, probe);

	if (!slot || !slot->tag)
		return LOOP_BREAK;
	if (slot->tag == query->key.tag && slot->prefix.high == query->key.prefix.high &&
	    slot->prefix.low == query->key.prefix.low && live_slot_is_active(&search->view, slot))
		query->roles |= slot->role;
	return live_get_loop_action(search);
}

/* bounded_loop() callback: looks the address up at the `index`th prefix length in use. */
static inline long live_lookup_prefix_length(u32 index, void *context)
{
	const struct live_search *search = context;
	const struct live_header *header = &search->view.first->header;
	struct live_query *query = search->query;
	enum family family = query->family & 1;
	u32 length = live_get_length(header, family, index);

	if (query->excluded_levels & live_get_level_bit(live_get_level(family, length)))
		return LOOP_CONTINUE;
	query->key = live_make_prefix_key(family, query->address, length);
	query->hash = live_hash_prefix(header, query->key);
	if (live_filter_may_contain(&search->view, query->hash))
		bounded_loop(LIVE_MAX_PROBES, live_probe_prefix_slot, context);
	return live_get_loop_action(search);
}

#define LIVE_ALL_LEVELS_EXCLUDED (-1)

/*
 * Probes the filter for `address` at each level. Returns the live_get_level_bit() mask of the
 * levels found to have no entry for it, or LIVE_ALL_LEVELS_EXCLUDED, which is the common case.
 */
INLINE int live_find_excluded_levels(const struct live_view *view, enum family family,
				     struct address address)
{
	const struct live_header *header = &view->first->header;
	int excluded_levels = 0;

#pragma GCC unroll 1
	for (u32 i = 0; i < LIVE_MAX_LEVELS; i++) {
		const struct live_key *level = &header->levels[family][i];
		struct live_key key = { address, level->tag };

		if (!key.tag)
			break;
		/*
		 * There is no level between 64 and 128 bits, so the hash uses all of the low half
		 * or none of it.
		 */
		key.prefix.high &= level->prefix.high;
		if (live_filter_may_contain(view, live_hash_prefix(header, key)))
			return excluded_levels;
		excluded_levels |= live_get_level_bit(key.tag);
	}
	return LIVE_ALL_LEVELS_EXCLUDED;
}

/*
 * Returns the LIVE_ROLE_BAN and LIVE_ROLE_ALLOW bits of the active entries that contain the
 * address. The caller sets address, family and excluded_levels in search->query.
 */
INLINE u32 live_find_address_roles(struct live_search *search)
{
	struct live_query *query = search->query;

	query->roles = 0;
	bounded_loop(search->view.first->header.length_count[query->family & 1],
		     live_lookup_prefix_length, search);
	return query->roles & (LIVE_ROLE_BAN | LIVE_ROLE_ALLOW);
}
