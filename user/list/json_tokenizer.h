/*
 * Validates and tokenizes JSON one line at a time. A library would build the document in memory, at
 * about 20 times its size, and would not report the line number of a value. The functions are
 * inline because a call for each token costs over 10% of the instructions.
 */
#pragma once

#include "list/span.h"

#define MAX_JSON_DEPTH 32

enum json_token {
	TOKEN_END_OF_LINE,
	TOKEN_INVALID,
	TOKEN_MEMBER_NAME,
	TOKEN_STRING,
	TOKEN_ARRAY_START,
	TOKEN_OBJECT_START,
	TOKEN_CLOSE,	   /* of an array or an object */
	TOKEN_CLOSE_EMPTY, /* the same, with no elements or members */
};

enum expected_token {
	EXPECT_VALUE,
	EXPECT_VALUE_OR_CLOSE,
	EXPECT_NAME,
	EXPECT_NAME_OR_CLOSE,
	EXPECT_COLON,
	EXPECT_COMMA_OR_CLOSE,
};

/* A zeroed tokenizer is outside any document. */
struct json_tokenizer {
	u32 depth; /* the number of open arrays and objects */
	enum expected_token expected;
	bool in_string; /* a partial line ended inside a string */
	bool is_array[MAX_JSON_DEPTH];
};

INLINE bool json_expects_value(const struct json_tokenizer *tokenizer)
{
	return tokenizer->expected == EXPECT_VALUE || tokenizer->expected == EXPECT_VALUE_OR_CLOSE;
}

INLINE bool json_is_in_array(const struct json_tokenizer *tokenizer)
{
	return tokenizer->is_array[tokenizer->depth - 1];
}

/* Consumes the rest of a string. Returns false if `text` ends before the closing quote. */
INLINE bool json_take_string_end(struct span *text)
{
	for (;;) {
		span_take_until(text, "\"\\");
		if (span_strip_prefix(text, "\""))
			return true;
		if (span_get_length(*text) < 2)
			break;
		text->start += 2;
	}
	text->start = text->end;
	return false;
}

INLINE enum json_token json_take_string(struct json_tokenizer *tokenizer, struct span *text,
					bool is_partial, struct span *string)
{
	struct span rest = { text->start + 1, text->end };

	tokenizer->in_string = !json_take_string_end(&rest);
	*string = (struct span){ text->start, rest.start };
	text->start = rest.start;
	/* Overlong lines are split at commas, so a string that is split is not a key. */
	if (tokenizer->in_string && !is_partial)
		return TOKEN_INVALID;
	if (tokenizer->expected == EXPECT_NAME || tokenizer->expected == EXPECT_NAME_OR_CLOSE) {
		tokenizer->expected = EXPECT_COLON;
		return TOKEN_MEMBER_NAME;
	}
	if (!json_expects_value(tokenizer))
		return TOKEN_INVALID;
	tokenizer->expected = EXPECT_COMMA_OR_CLOSE;
	return TOKEN_STRING;
}

INLINE enum json_token json_open_container(struct json_tokenizer *tokenizer, bool is_array)
{
	if (!json_expects_value(tokenizer) || tokenizer->depth == MAX_JSON_DEPTH)
		return TOKEN_INVALID;
	tokenizer->is_array[tokenizer->depth++] = is_array;
	tokenizer->expected = is_array ? EXPECT_VALUE_OR_CLOSE : EXPECT_NAME_OR_CLOSE;
	return is_array ? TOKEN_ARRAY_START : TOKEN_OBJECT_START;
}

INLINE enum json_token json_close_container(struct json_tokenizer *tokenizer, bool is_array)
{
	bool is_empty = tokenizer->expected == EXPECT_VALUE_OR_CLOSE ||
			tokenizer->expected == EXPECT_NAME_OR_CLOSE;

	if (json_is_in_array(tokenizer) != is_array ||
	    (!is_empty && tokenizer->expected != EXPECT_COMMA_OR_CLOSE))
		return TOKEN_INVALID;
	tokenizer->expected = --tokenizer->depth ? EXPECT_COMMA_OR_CLOSE : EXPECT_VALUE;
	return is_empty ? TOKEN_CLOSE_EMPTY : TOKEN_CLOSE;
}

/* Consumes a colon, a comma, a number or a literal. Returns whether it is valid here. */
INLINE bool json_skip_unreported_token(struct json_tokenizer *tokenizer, struct span *text)
{
	struct span literal;

	if (span_strip_prefix(text, ":"))
		return exchange(tokenizer->expected, EXPECT_VALUE) == EXPECT_COLON;
	if (span_strip_prefix(text, ","))
		return !tokenizer->depth ||
		       exchange(tokenizer->expected,
				json_is_in_array(tokenizer) ? EXPECT_VALUE : EXPECT_NAME) ==
			       EXPECT_COMMA_OR_CLOSE;
	literal = span_take_until(text, " \t\r,]}\"");
	if (!json_expects_value(tokenizer))
		return false;
	tokenizer->expected = EXPECT_COMMA_OR_CLOSE;
	return is_digit(*literal.start) || *literal.start == '-' ||
	       span_equals_any(literal, WORDS("null", "true", "false"));
}

/*
 * Consumes `line` up to and including its next token, and returns the token. Numbers, literals and
 * punctuation are validated but not returned. For a member name or a string, sets `string` to its
 * text with quotes and escapes. `is_partial` says that `line` is a fragment of an overlong line.
 */
INLINE enum json_token json_take_token(struct json_tokenizer *tokenizer, struct span *line,
				       bool is_partial, struct span *string)
{
	for (span_skip_spaces(line); !span_is_empty(*line); span_skip_spaces(line)) {
		char c = *line->start;

		if (!tokenizer->depth && !is_one_of(c, "{[,"))
			return TOKEN_INVALID;
		if (c == '"')
			return json_take_string(tokenizer, line, is_partial, string);
		if (is_one_of(c, "{}[]")) {
			line->start++;
			return is_one_of(c, "{[") ? json_open_container(tokenizer, c == '[') :
						    json_close_container(tokenizer, c == ']');
		}
		if (!json_skip_unreported_token(tokenizer, line))
			return TOKEN_INVALID;
	}
	return TOKEN_END_OF_LINE;
}

/* Call first for each `line`. Consumes the rest of a string from the previous fragment. */
INLINE void json_resume_line(struct json_tokenizer *tokenizer, struct span *line)
{
	if (tokenizer->in_string)
		tokenizer->in_string = !json_take_string_end(line);
}

/* Returns whether `line` starts a JSON array or object, unlike [2001:db8::1]:443 or [Title]. */
INLINE bool is_json_start(struct span line)
{
	if (!span_strip_prefix(&line, "[") && !span_strip_prefix(&line, "{"))
		return false;
	span_skip_spaces(&line);
	return span_is_empty(line) || is_one_of(*line.start, "\"{[]}");
}
