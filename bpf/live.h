/* Live table lookups in BPF. A live allow overrides every list; a live ban adds to the lists. */
#pragma once

#include "maps.h"
#include "shared/addresses.h"
#include "shared/live.h"
#include "shared/live_names.h"

/* Has no inner map until the first live entry is added. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_ARRAY);
			__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
			__uint(max_entries, 1);
			__uint(key_size, sizeof(u32));
			__uint(value_size, LIVE_CHUNK_SIZE);
		});
} live SEC(".maps");

union live_scratch {
	struct live_query address;
	struct live_name_query name;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, union live_scratch);
} live_scratch SEC(".maps");

INLINE bool has_live_entries(enum live_key_type key_type)
{
	return unlikely(get_control()->live_key_types & 1U << key_type);
}

/* Initialises `view` for the current live table. Returns false if there is none. */
INLINE bool live_view_open(struct live_view *view)
{
	view->map = bpf_map_lookup_elem(&live, &(u32){ 0 });
	view->first = view->map ? live_get_chunk(view, 0) : nullptr;
	return view->first;
}

/* Converts enum live_role bits to an enum match. */
INLINE int live_roles_to_match(u32 roles)
{
	if (roles & LIVE_ROLE_ALLOW)
		return MATCH_ALLOWED;
	return roles ? MATCH_LIVE : MATCH_NONE;
}

/*
 * Returns live_find_excluded_levels() for the address `high`:`low`. This and live_confirm_address()
 * are global functions, which the verifier checks once instead of once per path.
 */
__noinline int live_probe_levels(u64 high, u64 low, u32 family)
{
	struct live_view view;

	if (!live_view_open(&view))
		return LIVE_ALL_LEVELS_EXCLUDED;
	return live_find_excluded_levels(&view, family & 1, (struct address){ high, low });
}

/*
 * Looks the address `high`:`low` up in the hash table, skipping `excluded_levels`. Returns
 * MATCH_ALLOWED, MATCH_NONE, or MATCH_LIVE if it is banned and not exempt.
 */
__noinline int live_confirm_address(u64 high, u64 low, u32 family, u32 excluded_levels)
{
	struct live_query *query = bpf_map_lookup_elem(&live_scratch, &(u32){ 0 });
	const struct tables *tables = &get_settings()->tables;
	struct live_search search = { .query = query };
	enum exemption exemption;
	int match;

	if (!query)
		return MATCH_NONE;
	query->address = (struct address){ high, low };
	query->family = family;
	query->excluded_levels = excluded_levels;
	match = live_view_open(&search.view) ?
			live_roles_to_match(live_find_address_roles(&search)) :
			MATCH_NONE;
	if (match != MATCH_LIVE)
		return match;
	exemption = query->family == IPV4 ? find_address_exemption(tables, IPV4, query->address) :
					    find_address_exemption(tables, IPV6, query->address);
	return exemption > EXEMPT_PROTECTED ? MATCH_LIVE : MATCH_NONE;
}

/* Returns the match that has precedence. A drop is attributed to a list before a live ban. */
INLINE int merge_live_match(int list_match, int live_match)
{
	return live_match == MATCH_ALLOWED || (live_match == MATCH_LIVE && list_match < 0) ?
		       live_match :
		       list_match;
}

/* Returns `list_match`, the static result for `address`, merged with the live entries. */
INLINE int apply_live_address_entries(int list_match, enum family family, struct address address)
{
	int excluded_levels;

	if (!has_live_entries((enum live_key_type)family) ||
	    likely(live_prefilter_excludes(&get_control()->live_prefilter, family, address)))
		return list_match;
	excluded_levels = live_probe_levels(address.high, address.low, family);
	if (excluded_levels == LIVE_ALL_LEVELS_EXCLUDED)
		return list_match;
	return merge_live_match(list_match, live_confirm_address(address.high, address.low, family,
								 excluded_levels));
}

/* Returns the enum match of `name` in the live table. It may overwrite the hashes of `name`. */
INLINE int live_match_name(struct name *name)
{
	struct live_name_search search = { .name = name };

	if (!has_live_entries(LIVE_NAMES))
		return MATCH_NONE;
	search.query = bpf_map_lookup_elem(&live_scratch, &(u32){ 0 });
	if (!search.query || !live_view_open(&search.view))
		return MATCH_NONE;
	return live_roles_to_match(live_find_name_roles(&search));
}
