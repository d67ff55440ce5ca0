#include "live/slots.h"

#include "table/names.h"

#define SATURATED UINT8_MAX

/* The programs read concurrently, so the store that makes data visible must come after the data. */
#define store_release(location, value) __atomic_store_n(&(location), value, __ATOMIC_RELEASE)

static u64 *get_words(const struct live_table *table)
{
	return (u64 *)table->chunks;
}

void slot_key_from_prefix(const struct live_table *table, enum family family, u128 first,
			  u32 length, struct slot_key *key)
{
	key->key_type = (enum live_key_type)family;
	key->length = length;
	key->key = live_make_prefix_key(family, address_from_number(family, first), length);
	key->hash = live_hash_prefix(&table->chunks->header, key->key);
	key->text_words = 0;
}

void slot_key_from_name(const struct live_table *table, const struct key *name,
			struct slot_key *key)
{
	const struct live_header *header = &table->chunks->header;
	struct name digested = {};
	struct suffix suffix;

	name_prepare(&digested, &header->key, name->name, name->name_length);
	suffix = live_get_suffix(header, &digested, digested.labels);
	key->key_type = LIVE_NAMES;
	key->length = digested.labels;
	key->key = live_make_name_key(&suffix);
	key->hash = suffix.hash;
	key->text_words = suffix.last_index + 1;
	for (u32 i = 0; i < key->text_words; i++)
		key->text[i] = get_suffix_word(&digested, &suffix, i);
}

static bool has_key(const struct live_table *table, const struct live_slot *slot,
		    const struct slot_key *key)
{
	if (slot->tag != key->key.tag || slot->prefix.high != key->key.prefix.high)
		return false;
	if (key->key_type != LIVE_NAMES)
		return slot->prefix.low == key->key.prefix.low;
	return !memcmp(get_words(table) + slot->prefix.low, key->text,
		       key->text_words * sizeof(u64));
}

static struct live_slot *find_matching_or_free_slot(const struct live_table *table,
						    const struct slot_key *key, u32 role)
{
	const struct live_view view = { .first = table->chunks };

	for (u32 probe = 0; probe < LIVE_MAX_PROBES; probe++) {
		const struct live_slot *slot = live_get_slot(&view, key->hash, probe);

		if (!slot->tag || (slot->role == role && has_key(table, slot, key)))
			return (struct live_slot *)slot;
	}
	return nullptr;
}

struct live_slot *slot_find(const struct live_table *table, const struct slot_key *key, u32 role)
{
	struct live_slot *slot = find_matching_or_free_slot(table, key, role);

	return slot && slot->tag ? slot : nullptr;
}

static void add_level(struct live_header *header, enum family family, u8 length)
{
	struct live_key mask = live_make_prefix_key(family, (struct address){ ~0ULL, ~0ULL },
						    live_get_level(family, length));
	struct live_key *level = header->levels[family];

	while (level->tag && level->tag != mask.tag)
		level++;
	level->prefix = mask.prefix;
	store_release(level->tag, mask.tag);
}

static void add_length(struct live_header *header, enum live_key_type key_type, u8 length)
{
	u32 count = header->length_count[key_type];

	if (memchr(header->lengths[key_type], length, count))
		return;
	header->lengths[key_type][count] = length;
	store_release(header->length_count[key_type], count + 1);
	if (key_type != LIVE_NAMES)
		add_level(header, (enum family)key_type, length);
}

struct live_slot *slot_claim(struct live_table *table, const struct slot_key *key, u32 role)
{
	struct live_header *header = &table->chunks->header;
	struct live_slot *slot = find_matching_or_free_slot(table, key, role);

	if (!slot || slot->tag)
		return slot;
	if (header->used_slot_count >= get_slot_capacity(header->slots) ||
	    header->next_text_word + key->text_words > header->first_counter_word)
		return nullptr;

	header->roles |= role;
	slot->role = role;
	slot->prefix = key->key.prefix;
	if (key->key_type == LIVE_NAMES) {
		slot->prefix.low = header->next_text_word;
		memcpy(get_words(table) + slot->prefix.low, key->text,
		       key->text_words * sizeof(u64));
		header->next_text_word += key->text_words;
	}
	store_release(slot->tag, key->key.tag);
	header->used_slot_count++;
	add_length(header, key->key_type, key->length);
	return slot;
}

/* A saturated counter has lost its count, so it never changes again and its bit stays set. */
static void update_counters(struct live_table *table, u64 hash, int change)
{
	const struct live_header *header = &table->chunks->header;
	u64 index = live_get_filter_index(header, hash);
	u8 *counters = (u8 *)(get_words(table) + header->first_counter_word) + index * 64;
	u64 *word = get_words(table) + LIVE_FIRST_FILTER_WORD + index;
	u64 bits = *word;

	for (u64 mask = get_blocked_word_mask(hash); mask; mask &= mask - 1) {
		u32 bit = __builtin_ctzg(mask);

		if (counters[bit] != SATURATED)
			counters[bit] += change;
		bits = (bits & ~(1ULL << bit)) | (u64)(counters[bit] != 0) << bit;
	}
	store_release(*word, bits);
}

void slot_update_filter(struct live_table *table, const struct live_slot *slot,
			enum live_key_type key_type, int change)
{
	struct live_header *header = &table->chunks->header;
	enum family family = (enum family)key_type;
	struct live_key key = { slot->prefix, slot->tag };
	u8 length = slot->tag;

	header->active_slot_count[key_type] += change;
	if (key_type == LIVE_NAMES) {
		update_counters(table, slot->prefix.high, change);
		return;
	}
	update_counters(table, live_hash_prefix(header, key), change);
	if (live_get_level(family, length) != length) {
		key = live_make_prefix_key(family, slot->prefix, live_get_level(family, length));
		update_counters(table, live_hash_prefix(header, key), change);
	}
}
