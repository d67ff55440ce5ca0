/* Splits lines into columns. */
#pragma once

#include "list/span.h"

/* Returns whether `rest` is empty or starts with a column separator or a comment. */
static inline bool is_column_end(struct span rest)
{
	return span_is_empty(rest) || is_one_of(*rest.start, " \t,;#");
}

/* Consumes and returns the column at the start of `rest`, without the separator after it. */
struct span column_take(struct span *rest);

/* Consumes the separator at the start of `rest`. Returns false if a comment or nothing follows. */
bool column_skip_separator(struct span *rest);

/*
 * Consumes a field of `row`, quoted as in RFC 4180, and its `separator`. Returns the field without
 * its quotes. `in_quotes` is true on entry if the field continues from the previous line, and on
 * return if it continues on the next; the returned field is then empty.
 */
struct span column_take_quoted(struct span *row, char separator, bool *in_quotes);
