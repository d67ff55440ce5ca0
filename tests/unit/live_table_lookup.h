/* Runs the BPF programs' lookup in a live table on the host, for the unit test and the fuzzer. */
#pragma once

#include "live/table.h"
#include "shared/live.h"
#include "shared/live_names.h"
#include "table/names.h"

static inline u32 find_name_roles(struct live_view view, const struct key *key)
{
	struct live_name_query query = {};
	struct name name = {};

	name_prepare(&name, &view.first->header.key, key->name, key->name_length);
	return live_find_name_roles(&(struct live_name_search){ view, &query, &name });
}

static inline u32 find_address_roles(struct live_view view, enum family family, u128 number)
{
	struct address address = address_from_number(family, number);
	int excluded_levels = live_find_excluded_levels(&view, family, address);
	struct live_query query = { address, family, .excluded_levels = excluded_levels };

	if (excluded_levels == LIVE_ALL_LEVELS_EXCLUDED)
		return 0;
	return live_find_address_roles(&(struct live_search){ view, &query });
}

/* Returns the enum live_role bits at `now_ms` for the name or the first address of `key`. */
static inline u32 find_live_roles(const struct live_table *table, const struct key *key, u64 now_ms)
{
	struct live_view view = { table->chunks, .now = live_tick_from_ms(now_ms) };

	if (key->kind == KEY_NAME)
		return find_name_roles(view, key);
	return find_address_roles(view, (enum family)key->kind, key->range.first);
}
