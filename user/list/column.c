#include "list/column.h"

bool column_skip_separator(struct span *rest)
{
	const char *start = rest->start;

	span_skip_spaces(rest);
	/* After a space, a semicolon starts a comment. */
	if (span_strip_prefix(rest, ",") || (rest->start == start && span_strip_prefix(rest, ";")))
		span_skip_spaces(rest);
	return !span_is_empty(*rest) && !is_one_of(*rest->start, "#;") &&
	       !span_starts_with(*rest, "//");
}

struct span column_take(struct span *rest)
{
	return span_take_until(rest, " \t,;#");
}

struct span column_take_quoted(struct span *row, char separator, bool *in_quotes)
{
	struct span field;

	while (span_peek(*row) == ' ')
		row->start++;
	if (!*in_quotes && !span_strip_prefix(row, "\""))
		return span_trim(span_take_field(row, separator));
	field.start = row->start;
	do {
		field.end = span_find(*row, '"');
		*in_quotes = !field.end;
		row->start = field.end ? field.end + 1 : row->end;
	} while (span_strip_prefix(row, "\""));
	if (*in_quotes)
		return (struct span){ row->end, row->end };
	span_take_field(row, separator);
	return span_trim(field);
}
