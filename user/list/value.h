/* Parses values: keys that may also be written as a URL or as host:port. */
#pragma once

#include "list/context.h"

/* The error for a URL with a path. Compare by pointer: such a value is skipped, not unreadable. */
extern const char url_path_error[];

/* Consumes `scheme://` from the start of `text`. Returns false if it is not there. */
static inline bool url_strip_scheme(struct span *text)
{
	struct span rest = *text;

	while (is_letter(span_peek(rest)))
		rest.start++;
	if (rest.start == text->start || !span_strip_prefix(&rest, "://"))
		return false;
	*text = rest;
	return true;
}

/* Parses `text` into `key`. Returns nullptr, url_path_error or another error message. */
const char *value_parse(struct span text, struct key *key);

/* Records the `key` and `error` from value_parse() as an entry, as skipped or as unreadable. */
void record_value(struct parse_context *context, struct key *key, const char *error);
