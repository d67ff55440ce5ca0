/* Borrowed slices of text. A function that takes a pointer to a span consumes text from it. */
#pragma once

#include <strings.h>

#include "util/util.h"

/* Keys are loaded in blocks of several bytes, so this many bytes past any span must be readable. */
#define SPAN_PADDING 32

#define REPEAT_BYTE(byte) (0x0101010101010101ULL * (byte))

struct span {
	const char *start;
	const char *end;
};

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* `set` should be a short string literal, which the compiler turns into a bit test. */
INLINE bool is_one_of(char c, const char *set)
{
	bool match = false;

#pragma GCC unroll 16
	for (size_t i = 0; i < strlen(set); i++)
		match |= c == set[i];
	return match;
}

static inline struct span span_from_string(const char *text)
{
	return (struct span){ text, text + strlen(text) };
}

static inline size_t span_get_length(struct span text)
{
	return text.end - text.start;
}

static inline bool span_is_empty(struct span text)
{
	return text.start == text.end;
}

/* Returns the first byte of `text`, or 0 if it is empty. */
static inline char span_peek(struct span text)
{
	return span_is_empty(text) ? 0 : *text.start;
}

/* Returns the first occurrence of `c` in `text`, or nullptr. */
static inline const char *span_find(struct span text, char c)
{
	return memchr(text.start, c, span_get_length(text));
}

static inline bool span_contains(struct span text, const char *substring)
{
	return memmem(text.start, span_get_length(text), substring, strlen(substring));
}

/* This and the comparisons below ignore the case of `text`. `word` must be in lower case. */
INLINE bool span_starts_with(struct span text, const char *word)
{
	if (span_get_length(text) < strlen(word))
		return false;
#pragma GCC unroll 16
	for (size_t i = 0; i < strlen(word); i++)
		if ((text.start[i] | (is_letter(word[i]) ? 0x20 : 0)) != word[i])
			return false;
	return true;
}

INLINE bool span_equals(struct span text, const char *word)
{
	return span_get_length(text) == strlen(word) && span_starts_with(text, word);
}

/* Removes `word` from the start of `text`. Returns false if it is not there. */
INLINE bool span_strip_prefix(struct span *text, const char *word)
{
	if (!span_starts_with(*text, word))
		return false;
	text->start += strlen(word);
	return true;
}

/* Removes `word` from the end of `text`. Returns false if it is not there. */
INLINE bool span_strip_suffix(struct span *text, const char *word)
{
	if (span_get_length(*text) < strlen(word) ||
	    !span_starts_with((struct span){ text->end - strlen(word), text->end }, word))
		return false;
	text->end -= strlen(word);
	return true;
}

/* `words` is terminated by nullptr: see WORDS(). */
static inline bool span_equals_any(struct span text, const char *const *words)
{
	for (; *words; words++)
		if ((span_peek(text) | 0x20) == (**words | 0x20) &&
		    strlen(*words) == span_get_length(text) &&
		    strncasecmp(text.start, *words, span_get_length(text)) == 0)
			return true;
	return false;
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, nullptr })

static inline void span_skip_spaces(struct span *text)
{
	while (text->start < text->end && is_space(*text->start))
		text->start++;
}

static inline struct span span_trim(struct span text)
{
	span_skip_spaces(&text);
	while (text.start < text.end && is_space(text.end[-1]))
		text.end--;
	return text;
}

/* Consumes and returns the text before the first of `delimiters`, which is not consumed. */
INLINE struct span span_take_until(struct span *text, const char *delimiters)
{
	const char *start = text->start, *cursor = start;

	while (cursor < text->end && !is_one_of(*cursor, delimiters))
		cursor++;
	text->start = cursor;
	return (struct span){ start, cursor };
}

/* Consumes and returns the text before the first `separator`, and consumes the separator. */
static inline struct span span_take_field(struct span *text, char separator)
{
	const char *match = span_find(*text, separator);
	struct span field = { text->start, match ?: text->end };

	text->start = match ? match + 1 : text->end;
	return field;
}

/* Consumes and returns the first word of `text`, and consumes the spaces after it. */
static inline struct span span_take_word(struct span *text)
{
	struct span word = span_take_until(text, " \t");

	span_skip_spaces(text);
	return word;
}

/* Consumes up to nine decimal digits into `number`. Returns false if there is none. */
static inline bool span_take_number(struct span *text, u32 *number)
{
	const char *start = text->start;

	for (*number = 0; is_digit(span_peek(*text)) && text->start - start < 9; text->start++)
		*number = *number * 10 + (*text->start - '0');
	return text->start > start;
}

/* Returns `text` without its enclosing single or double quotes, if it has any. */
static inline struct span span_unquote(struct span text)
{
	if (span_get_length(text) >= 2 && is_one_of(*text.start, "\"'") &&
	    text.end[-1] == *text.start)
		return span_trim((struct span){ text.start + 1, text.end - 1 });
	return text;
}
