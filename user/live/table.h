/* Writes the live table, whose layout shared/live_layout.h describes. */
#pragma once

#include "live/edits.h"
#include "shared/live_layout.h"

struct staged_slot {
	struct live_slot *slot;
	enum live_key_type key_type;
};

struct live_table {
	union live_chunk *chunks;
	VEC(struct staged_slot) staged;
};

/* Converts milliseconds since boot to the unit of live_slot.expires_at. */
static inline u32 live_tick_from_ms(u64 ms)
{
	return min(ms * 1000000 >> LIVE_TICK_SHIFT, LIVE_NO_EXPIRY - 2);
}

static inline u64 live_header_get_journal_size(const struct live_header *header)
{
	return header->journal_sizes[header->active_index & 1];
}

/* Returns whether an entry is split into prefixes, whose slots other entries may need too. */
static inline bool uses_shared_slots(const struct key *key, u32 exclusion_count)
{
	return key->kind != KEY_NAME &&
	       (exclusion_count || !range_is_prefix((enum family)key->kind, key->range));
}

/* Sets `header` and `chunk_count` for a table with spare capacity beyond `entries`. */
int live_table_plan(const live_edit_vec *entries, struct live_header *header, u32 *chunk_count);
/* Fills zeroed chunks. Returns -ESTALE, with no message, if the header's hash key does not work. */
int live_table_fill(struct live_table *table, const struct live_header *header,
		    const live_edit_vec *entries);
/*
 * Prepares `edits`, in the order of live/batch.h, invisibly to the programs. It only ever extends
 * the expiry of a shared slot. Returns -ESTALE, with no message, if they need a new table. After
 * any error the active entries are intact, but the table must not be edited again.
 */
int live_table_stage(struct live_table *table, const live_edit_vec *edits);
/*
 * Then sets the shared slots of the entries that those edits have `replaced` to what `rules`, the
 * state after the edits, still needs. The errors are the same.
 */
int live_table_stage_replaced(struct live_table *table, const live_edit_vec *replaced,
			      const struct live_rules *rules);
/* Activates everything that is staged, with one store. */
void live_table_commit(struct live_table *table);

/* Returns control.live_key_types for the active and staged entries. */
u32 live_table_get_key_types(const struct live_table *table);
/* Returns whether a much smaller table would do. */
bool live_table_is_sparse(const struct live_table *table);
