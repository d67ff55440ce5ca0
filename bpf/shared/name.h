/*
 * A hostname, prepared for lookups.
 *
 * Its lower-case text, followed by four reserved bytes, is read as one big-endian integer and split
 * into 64-bit words from the right. Every suffix then consists of the first words of the same
 * sequence, so one pass hashes all suffixes. A table record consists of the same words, with a
 * header in the reserved bytes.
 *
 * A DNS label may contain a dot. The label count is part of every key, so the single label "a.b"
 * never matches the two labels "a" and "b".
 */
#pragma once

#include "shared/bounded_loop.h"
#include "shared/word.h"

#define NAME_HEADER_SIZE 4
#define NAME_WORDS div_round_up(U8_VALUE_COUNT - 1 + NAME_HEADER_SIZE, 8)
/* An array of this size needs no bounds check for a u8 index. */
#define U8_VALUE_COUNT 256
/* The text is accessed in full words, so it has padding on both sides. */
#define NAME_PADDING 16

/* The metadata of a rule: length, label count and scope. A record header has the list above it. */
#define NAME_METADATA_BITS 17
#define pack_name_metadata(length, labels, scope) \
	((u32)(length) | (u32)(labels) << 8 | (u32)(scope) << 15)

struct name {
	u8 length;
	u8 labels;
	u8 label_starts[U8_VALUE_COUNT];
	alignas(8) u8 buffer[NAME_PADDING + U8_VALUE_COUNT + NAME_PADDING];

	/* Set by name_compute_hashes(). */
	u64 words[NAME_WORDS];
	u64 partial_hashes[NAME_WORDS]; /* [i] is the hash of words[0] to words[i - 1] */
};

/* The last labels of a name, as the key of a rule with a given scope. */
struct suffix {
	u32 metadata;
	u32 last_index;
	u64 last_word; /* with the bytes to the left of the suffix cleared */
	u64 hash;
};

/* The text of `name`: in its original case, without a trailing dot, and not NUL-terminated. */
#define get_name_text(name) ((name)->buffer + NAME_PADDING)

/* Returns the number of words in the record of a name of `length` bytes. */
INLINE u32 get_name_word_count(u8 length)
{
	return div_round_up(length + (u32)NAME_HEADER_SIZE, 8);
}

/* Sets name->labels and name->label_starts from the dots in the text. */
INLINE void name_split_labels(struct name *name)
{
	u64 length = name->length, labels = 1;

	name->label_starts[0] = 0;
	barrier_var(length);
#pragma GCC unroll 1
	for (u64 offset = 0; offset < MAX_NAME_TEXT; offset++) {
		/* Branchless, or the verifier would explore every dot and letter sequence. */
		u64 negative_if_dot = (get_name_text(name)[offset] ^ '.') - 1ULL;

		if (offset >= length)
			break;
		barrier_var(negative_if_dot);
		name->label_starts[(u8)labels] = offset + 1;
		labels += negative_if_dot >> 63;
	}
	name->labels = labels;
}

/* Sets name->words and name->partial_hashes from the text, with hash key `key`. */
INLINE void name_compute_hashes(struct name *name, const struct hash_key *key)
{
	u64 length = name->length, count = get_name_word_count(length), hash = 0;
	u64 word = to_lower_case((u64)load_be32(get_name_text(name) + length - NAME_HEADER_SIZE)
				 << 32);

	name->words[0] = word;
	name->partial_hashes[0] = hash;
	/* The Linux 6.1 verifier needs a constant loop bound. */
	barrier_var(count);
#pragma GCC unroll 1
	for (u64 i = 1; i < NAME_WORDS; i++) {
		/* The cast does not change the value, but gives the verifier a bound. */
		u64 end = (u8)(length + NAME_HEADER_SIZE - 8 * i);

		if (i >= count)
			break;
		hash = hash_word(key, hash ^ word);
		word = to_lower_case(load_be64(get_name_text(name) + end - 8));
		name->words[i] = word;
		name->partial_hashes[i] = hash;
	}
}

/*
 * Returns the suffix of `name` that has `shape`. name_compute_hashes() was called with the same
 * `key`, and shape.labels <= name->labels.
 */
INLINE struct suffix name_get_suffix(const struct name *name, const struct hash_key *key,
				     struct name_shape shape)
{
	u8 length = name->length - name->label_starts[(u8)(name->labels - shape.labels)];
	u32 last = get_name_word_count(length) - 1;
	u32 unused_bytes = -(length + (u32)NAME_HEADER_SIZE) % 8;
	u32 metadata = pack_name_metadata(length, shape.labels, shape.scope);
	u64 word = name->words[last] & ~0ULL >> 8 * unused_bytes;
	u64 hash =
		hash_word(key, (name->partial_hashes[last] ^ word) + metadata * key->multiplier1);

	return (struct suffix){ metadata, last, word, hash };
}

/* Returns word `index` (< NAME_WORDS) of the record for `suffix`, with a zero header. */
INLINE u64 get_suffix_word(const struct name *name, const struct suffix *suffix, u64 index)
{
	return index == suffix->last_index ? suffix->last_word : name->words[index];
}

/* Returns whether a rule with `shape` can match a name that has `labels` labels. */
INLINE bool shape_can_match(struct name_shape shape, u8 labels)
{
	return shape.labels <= labels &&
	       shape.scope & (shape.labels == labels ? SCOPE_SELF : SCOPE_SUBDOMAINS);
}
