/* The slots of the live table, and the counting Bloom filter that tracks them. */
#pragma once

#include "live/table.h"
#include "shared/live_table.h"

/* At two thirds full, one key in 400,000 finds no free slot within LIVE_MAX_PROBES. */
static inline u32 get_slot_capacity(u32 slots)
{
	return slots / 3 * 2;
}

/* A prefix or a name, hashed for one table. */
struct slot_key {
	enum live_key_type key_type;
	u8 length; /* of a prefix, or the label count of a name */
	struct live_key key;
	u64 hash;
	u32 text_words;
	u64 text[NAME_WORDS];
};

void slot_key_from_prefix(const struct live_table *table, enum family family, u128 first,
			  u32 length, struct slot_key *key);
void slot_key_from_name(const struct live_table *table, const struct key *name,
			struct slot_key *key);

/* Returns the slot with `key` and `role`, or nullptr. */
struct live_slot *slot_find(const struct live_table *table, const struct slot_key *key, u32 role);
/* Like slot_find(), but initialises a free slot if necessary. Returns nullptr if the table is full.
 */
struct live_slot *slot_claim(struct live_table *table, const struct slot_key *key, u32 role);

/* Adds a slot to the counting filter if `change` is +1, and removes it if that is -1. */
void slot_update_filter(struct live_table *table, const struct live_slot *slot,
			enum live_key_type key_type, int change);
