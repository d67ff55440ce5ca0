#include "list/hostname.h"

#include <idn2.h>

#include "util/library.h"

#define IDN2_FUNCTIONS(X) X(idn2_lookup_u8) X(idn2_free)
DEFINE_LIBRARY(libidn2, "libidn2.so.0", IDN2_FUNCTIONS)

/* Each character of a name takes up to four bytes of UTF-8. */
#define MAX_UNICODE_TEXT (4 * MAX_NAME_TEXT)

static const char length_error[] = "the name is longer than 253 bytes";
static const char syntax_error[] = "not an address or a name";

typedef u8 u8x16 __attribute__((vector_size(16)));
#define BLOCK_BYTES (2 * sizeof(u8x16))

/* Returns a mask in which bit i is set if lane i of the comparison result `matches` is. */
INLINE u32 pack_mask(u8x16 matches)
{
	u64 halves[2];

	matches &= (u8x16){ 1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128 };
	memcpy(halves, &matches, sizeof(halves));
	return halves[0] * REPEAT_BYTE(1) >> 56 | halves[1] * REPEAT_BYTE(1) >> 56 << 8;
}

/* Copies a block of `text` to `name` in lower case. Sets a bit for each dot and invalid byte. */
INLINE void copy_block(char *name, const char *text, u64 *dots, u64 *invalid)
{
#pragma GCC unroll 2
	for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(u8x16)) {
		u8x16 c;

		memcpy(&c, text + i, sizeof(c));
		c |= (c - 'A' < 26) & 0x20;
		memcpy(name + i, &c, sizeof(c));
		*dots |= (u64)pack_mask(c == '.') << i;
		*invalid |= (u64)pack_mask(~((c - 'a' < 26) | (c - '0' < 10) | (c == '-') |
					     (c == '_') | (c == '.')))
			    << i;
	}
}

/* A loop over the bytes would mispredict the end of each label. */
static const char *parse_ascii(struct span text, struct key *key)
{
	size_t length, label_start = 0;

	span_strip_suffix(&text, ".");
	length = span_get_length(text);
	if (length > MAX_NAME_TEXT)
		return length_error;
	for (size_t i = 0; i <= length; i += BLOCK_BYTES) {
		u64 end = 1ULL << min(length - i, BLOCK_BYTES), dots = 0, invalid = 0;
		size_t label_end;

		copy_block(key->name + i, text.start + i, &dots, &invalid);
		dots &= end - 1;
		label_end = i + __builtin_ctzll(dots | end);
		if (invalid & (end - 1) || dots & dots >> 1 || label_end == label_start)
			return syntax_error;
		if (label_end - label_start > MAX_LABEL_LENGTH)
			return "a label of the name is longer than 63 bytes";
		if (dots)
			label_start = i + 64 - __builtin_clzll(dots);
	}
	/* A top-level domain starts with a letter. This rejects mistyped addresses. */
	if (label_start == length || !is_letter(text.start[label_start]))
		return syntax_error;
	key->kind = KEY_NAME;
	key->scope = SCOPE_SELF;
	key->name_length = length;
	key->name[length] = '\0';
	return nullptr;
}

/* Returns whether `text` has non-ASCII bytes, and only ASCII bytes that are valid in a name. */
static bool is_international(struct span text)
{
	bool has_non_ascii = false;

	for (const char *c = text.start; c < text.end; c++) {
		if (*c & 0x80)
			has_non_ascii = true;
		else if (!is_letter(*c) && !is_digit(*c) && !is_one_of(*c, "-_."))
			return false;
	}
	return has_non_ascii;
}

static const char *parse_international(struct span text, struct key *key)
{
	char copy[MAX_UNICODE_TEXT + SPAN_PADDING] = "";
	char *ascii;

	if (span_get_length(text) > MAX_UNICODE_TEXT)
		return length_error;
	memcpy(copy, text.start, span_get_length(text));
	if (libidn2_open())
		return "an international name needs libidn2.so.0; install it";
	if (libidn2.idn2_lookup_u8((u8 *)copy, (u8 **)&ascii,
				   IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL))
		return "not a valid international name in UTF-8; write it as xn--...";
	strncpy(copy, ascii, MAX_UNICODE_TEXT);
	libidn2.idn2_free(ascii);
	return parse_ascii(span_from_string(copy), key);
}

const char *hostname_parse(struct span text, struct key *key)
{
	const char *error = parse_ascii(text, key);

	return error && is_international(text) ? parse_international(text, key) : error;
}

const char *hostname_parse_pattern(struct span text, struct key *key)
{
	bool wildcard = span_strip_prefix(&text, "*.") || span_strip_prefix(&text, ".");
	const char *error = hostname_parse(text, key);

	if (error)
		return error;
	if (wildcard)
		key->scope = SCOPE_SUBTREE;
	else if (!memchr(key->name, '.', key->name_length))
		return "a single word is not a name; for a top-level domain, write *.word";
	return nullptr;
}
