#include "live/table.h"

#include "live/slots.h"
#include "policy/live_rules.h"
#include "util/random.h"

#define MAX_USED_SLOTS 10000000
#define MIN_SLOTS 1024
#define MIN_TEXT_WORDS 1024
/* 16 to 24 bits for each key that fits in the table. */
#define SLOTS_PER_FILTER_WORD 6

/* The search for the entry that needs a shared prefix for the longest time. */
struct shared_search {
	const struct live_rules *rules;
	size_t set_index;
	bool is_allow;
	struct range prefix;
	struct range parent; /* the prefix that is one bit shorter */
	u64 expires_at;
};

/* Rounded up, so that no entry expires early. */
static u32 get_expiry_tick(u64 expires_at)
{
	if (!expires_at)
		return 0;
	return expires_at == NO_EXPIRY ? LIVE_NO_EXPIRY : live_tick_from_ms(expires_at) + 1;
}

static u32 get_role(enum live_action action, const struct key *key)
{
	return (action == LIVE_ALLOW ? LIVE_ROLE_ALLOW : LIVE_ROLE_BAN) |
	       (key->kind == KEY_NAME ? key->scope << LIVE_SCOPE_SHIFT : 0);
}

static void make_own_slot_key(const struct live_table *table, const struct key *key,
			      struct slot_key *own_key)
{
	enum family family = (enum family)key->kind;

	if (key->kind == KEY_NAME)
		slot_key_from_name(table, key, own_key);
	else
		slot_key_from_prefix(table, family, key->range.first,
				     range_get_first_prefix_length(family, key->range), own_key);
}

static u64 count_slots(const struct live_record *record, const struct key *key)
{
	u64 count = 0;
	struct exclusions exclusions;
	struct range_iterator prefixes;
	u128 first;
	u32 length;

	if (key->kind == KEY_NAME)
		return 1;
	record_get_exclusions(record, &exclusions);
	prefixes = range_iterate(key->range, &exclusions);
	while (range_iterator_next_prefix(&prefixes, record->kind, &first, &length))
		count++;
	return count;
}

int live_table_plan(const live_edit_vec *entries, struct live_header *header, u32 *chunk_count)
{
	u64 slot_count = 0, text_words = 0;
	struct key key = {};

	vec_for_each(entry, entries) {
		if (!live_edit_is_enforced(entries, entry))
			continue;
		record_get_key(entry->record, &key);
		slot_count += count_slots(entry->record, &key);
		text_words += key.kind == KEY_NAME ? get_name_word_count(key.name_length) : 0;
		if (slot_count > MAX_USED_SLOTS)
			return fail(-E2BIG,
				    "live entries hold at most %d prefixes and names; "
				    "put these in a list",
				    MAX_USED_SLOTS);
	}
	*header = (struct live_header){
		.layout = LIVE_LAYOUT,
		.key = { get_random_u64(), get_random_u64() | 1, get_random_u64() | 1 },
		.slots = MIN_SLOTS + slot_count * 9 / 4, /* so that 50% more will fit */
		.next_scan_ms = NO_EXPIRY,
	};
	header->filter_words = round_up(header->slots / SLOTS_PER_FILTER_WORD, CACHE_LINE_WORDS);
	header->first_slot = (LIVE_FIRST_FILTER_WORD + header->filter_words) / LIVE_SLOT_WORDS;
	header->next_text_word = (header->first_slot + header->slots) * LIVE_SLOT_WORDS;
	header->first_counter_word = round_up(
		header->next_text_word + MIN_TEXT_WORDS + text_words * 3 / 2, CACHE_LINE_WORDS);
	*chunk_count =
		div_round_up(header->first_counter_word + header->filter_words * CACHE_LINE_WORDS,
			     LIVE_CHUNK_WORDS);
	return 0;
}

static int stage_slot(struct live_table *table, const struct slot_key *key, u32 role,
		      u32 expiry_tick)
{
	struct live_slot *slot =
		expiry_tick ? slot_claim(table, key, role) : slot_find(table, key, role);
	u32 active_index = table->chunks->header.active_index;

	if (!slot)
		return expiry_tick ? -ESTALE : 0;
	if (!slot->expires_at[0] && !slot->expires_at[1] && expiry_tick)
		slot_update_filter(table, slot, key->key_type, +1);
	slot->expires_at[!active_index] = expiry_tick;
	return vec_push(&table->staged, (struct staged_slot){ slot, key->key_type });
}

static int extend_to_rule(void *context, const struct rule *rule)
{
	struct shared_search *search = context;
	bool has_own_slot = ranges_equal(rule->range, search->prefix);

	if (!has_own_slot && range_contains(rule->extent, search->prefix) &&
	    !range_contains(rule->extent, search->parent) &&
	    live_rules_is_current(search->rules, search->set_index, search->is_allow, rule))
		search->expires_at = max(
			search->expires_at,
			search->rules->sets[search->set_index].expiry_times.items[rule->origin]);
	return 0;
}

/* Returns the last expiry of the `rules` that are split into prefixes which include this one. */
static u64 find_shared_expiry(const struct live_rules *rules, bool is_allow, enum family family,
			      u128 first, u32 length)
{
	struct shared_search search = {
		.rules = rules,
		.is_allow = is_allow,
		.prefix = range_from_prefix(family, first, length),
		.parent = range_from_prefix(family, first, length - 1),
	};

	for (; search.set_index < rules->set_count; search.set_index++) {
		const struct live_rule_set *set = &rules->sets[search.set_index];

		rule_set_visit_address(is_allow ? &set->allows : &set->bans, family, first,
				       extend_to_rule, &search);
	}
	return search.expires_at;
}

/* Sets each prefix of `edit` to its expiry in `rules`, or without them extends it to the edit's. */
static int stage_shared(struct live_table *table, const struct live_edit *edit,
			const struct key *key, const struct live_rules *rules)
{
	u32 role = get_role(edit->record->action, key) | LIVE_ROLE_SHARED;
	u32 staged_index = !table->chunks->header.active_index;
	enum family family = (enum family)key->kind;
	struct exclusions exclusions;
	struct range_iterator prefixes;
	struct slot_key prefix_key;
	u128 first;
	u32 length;

	record_get_exclusions(edit->record, &exclusions);
	prefixes = range_iterate(key->range, &exclusions);
	while (range_iterator_next_prefix(&prefixes, family, &first, &length)) {
		u32 expiry_tick =
			get_expiry_tick(rules ? find_shared_expiry(rules, role & LIVE_ROLE_ALLOW,
								   family, first, length) :
						edit->expires_at);
		const struct live_slot *slot;

		slot_key_from_prefix(table, family, first, length, &prefix_key);
		slot = slot_find(table, &prefix_key, role);
		if (rules || !slot || slot->expires_at[staged_index] < expiry_tick)
			TRY(stage_slot(table, &prefix_key, role, expiry_tick));
	}
	return 0;
}

static int stage_edit(struct live_table *table, const struct live_edit *edit)
{
	enum live_action action = edit->record->action;
	struct key key = {};
	struct slot_key own_key;
	bool is_shared;

	record_get_key(edit->record, &key);
	is_shared = uses_shared_slots(&key, edit->record->exclusion_count);
	if (is_shared && !is_removal(action))
		TRY(stage_shared(table, edit, &key, nullptr));
	/* A prefix that gains exclusions still has to vacate its own slot. */
	if (uses_shared_slots(&key, 0))
		return 0;
	make_own_slot_key(table, &key, &own_key);
	for (enum live_action entry_action = LIVE_BAN; entry_action <= LIVE_ALLOW; entry_action++)
		if (action_affects(action, entry_action))
			TRY(stage_slot(table, &own_key, get_role(entry_action, &key),
				       is_shared || is_removal(action) ?
					       0 :
					       get_expiry_tick(edit->expires_at)));
	return 0;
}

int live_table_stage(struct live_table *table, const live_edit_vec *edits)
{
	vec_for_each(edit, edits)
		if (live_edit_is_enforced(edits, edit))
			TRY(stage_edit(table, edit));
	return 0;
}

int live_table_stage_replaced(struct live_table *table, const live_edit_vec *replaced,
			      const struct live_rules *rules)
{
	struct key key = {};

	vec_for_each(entry, replaced) {
		record_get_key(entry->record, &key);
		TRY(stage_shared(table, entry, &key, rules));
	}
	return 0;
}

void live_table_commit(struct live_table *table)
{
	u32 old_index = table->chunks->header.active_index;

	__atomic_store_n(&table->chunks->header.active_index, !old_index, __ATOMIC_SEQ_CST);
	vec_for_each(staged, &table->staged) {
		struct live_slot *slot = staged->slot;

		if (slot->expires_at[old_index] && !slot->expires_at[!old_index])
			slot_update_filter(table, slot, staged->key_type, -1);
		slot->expires_at[old_index] = slot->expires_at[!old_index];
	}
	vec_free(&table->staged);
}

int live_table_fill(struct live_table *table, const struct live_header *header,
		    const live_edit_vec *entries)
{
	int err;

	table->chunks->header = *header;
	err = live_table_stage(table, entries);
	live_table_commit(table);
	return err;
}

u32 live_table_get_key_types(const struct live_table *table)
{
	u32 key_types = 0;

	for (enum live_key_type key_type = 0; key_type < LIVE_KEY_TYPES; key_type++)
		key_types |= (table->chunks->header.active_slot_count[key_type] != 0) << key_type;
	return key_types;
}

bool live_table_is_sparse(const struct live_table *table)
{
	const struct live_header *header = &table->chunks->header;
	u64 active_count = 0;

	for (enum live_key_type key_type = 0; key_type < LIVE_KEY_TYPES; key_type++)
		active_count += header->active_slot_count[key_type];
	return header->slots > 16 * (active_count + MIN_SLOTS);
}
