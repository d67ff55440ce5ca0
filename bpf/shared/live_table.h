/* Keys, hashes and slot addressing of the live table, shared by its readers and its writer. */
#pragma once

#include "shared/filter_blocked.h"
#include "shared/live_layout.h"
#include "shared/name.h"

struct live_view {
	const union live_chunk *first; /* chunk 0, which has the header */
	union {
		void *map; /* in BPF: the inner map */
		u32 now;   /* on the host: the current tick */
	};
};

#ifdef __bpf__

/* Returns chunk `index`. In BPF it returns nullptr if `index` is out of range. */
INLINE const union live_chunk *live_get_chunk(const struct live_view *view, u32 index)
{
	return bpf_map_lookup_elem(view->map, &index);
}

INLINE u32 live_get_current_tick(const struct live_view *)
{
	return bpf_ktime_get_boot_ns() >> LIVE_TICK_SHIFT;
}

#else

INLINE const union live_chunk *live_get_chunk(const struct live_view *view, u32 index)
{
	return view->first + index;
}

INLINE u32 live_get_current_tick(const struct live_view *view)
{
	return view->now;
}

#endif

/* Returns 64-bit word `index`, counted from the start of the table. */
INLINE u64 live_read_word(const struct live_view *view, u64 index)
{
	const union live_chunk *chunk = view->first;

	if (unlikely(index >= LIVE_CHUNK_WORDS))
		chunk = live_get_chunk(view, index / LIVE_CHUNK_WORDS);
	return chunk ? chunk->words[index % LIVE_CHUNK_WORDS] : 0;
}

/*
 * Returns the level of prefix length `length`: the length rounded down to a coarse step.
 *
 * The filter contains each prefix twice: at its own length, and truncated to its level. An address
 * that is far from all entries thus costs one probe per level in use, not one per length.
 */
INLINE u32 live_get_level(enum family family, u32 length)
{
	if (family == IPV4)
		return length & ~7U;
	return length & (length >= 64 ? ~63U : ~15U);
}

/* Returns the bit for `level` in a mask of levels. */
INLINE u32 live_get_level_bit(u8 level)
{
	return 1U << level / 8;
}

/* Returns the `index`th prefix length or label count in use for `key_type`. */
INLINE u8 live_get_length(const struct live_header *header, u64 key_type, u64 index)
{
	barrier_var(index);
	return index < LIVE_MAX_LENGTHS ? header->lengths[key_type][index] : 0;
}

/* Returns the key for the first `length` bits of `address`. */
INLINE struct live_key live_make_prefix_key(enum family family, struct address address, u32 length)
{
	return (struct live_key){ address_get_prefix(address, length), (family + 1) << 8 | length };
}

INLINE u64 live_hash_prefix(const struct live_header *header, struct live_key key)
{
	u64 hash = hash_word(&header->key, key.prefix.high + key.tag * header->key.multiplier1);

	return (u8)key.tag > 64 ? hash_word(&header->key, hash ^ key.prefix.low) : hash;
}

/*
 * Returns the last `labels` labels of `name`, whose hashes were computed with header->key. The
 * scope is not hashed: it is part of the slot's role.
 */
INLINE struct suffix live_get_suffix(const struct live_header *header, const struct name *name,
				     u8 labels)
{
	return name_get_suffix(name, &header->key, (struct name_shape){ labels, 0 });
}

/* Returns the key for `suffix`, with no text word index. */
INLINE struct live_key live_make_name_key(const struct suffix *suffix)
{
	return (struct live_key){ { suffix->hash, 0 },
				  (LIVE_NAMES + 1) << NAME_METADATA_BITS | suffix->metadata };
}

/* Returns the index of the word for `hash`, relative to the start of the filter. */
INLINE u32 live_get_filter_index(const struct live_header *header, u64 hash)
{
	return hash_to_index(hash, header->filter_words);
}

/* Returns false only if the table has no key, and no key truncated to its level, with `hash`. */
INLINE bool live_filter_may_contain(const struct live_view *view, u64 hash)
{
	u64 index = LIVE_FIRST_FILTER_WORD + (u64)live_get_filter_index(&view->first->header, hash);

	return !(get_blocked_word_mask(hash) & ~live_read_word(view, index));
}

/*
 * Returns slot number `probe` of the probe sequence for `hash`. All slots of a key, whatever their
 * roles, precede the first free slot of this sequence.
 */
INLINE const struct live_slot *live_get_slot(const struct live_view *view, u64 hash, u32 probe)
{
	const struct live_header *header = &view->first->header;
	u32 index = header->first_slot +
		    hash_to_index(rehash(hash + probe * header->key.multiplier2), header->slots);
	const union live_chunk *chunk = live_get_chunk(view, index / LIVE_CHUNK_SLOTS);

	return chunk ? &chunk->slots[index % LIVE_CHUNK_SLOTS] : nullptr;
}

/*
 * Returns false if `slot` is deleted or expired. Reading the clock is expensive, so it is read only
 * for an entry that can expire.
 */
INLINE bool live_slot_is_active(const struct live_view *view, const struct live_slot *slot)
{
	u32 expires_at = slot->expires_at[view->first->header.active_index & 1];

	return expires_at == LIVE_NO_EXPIRY ||
	       (expires_at && live_get_current_tick(view) < expires_at);
}
