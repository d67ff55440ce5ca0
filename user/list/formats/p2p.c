#include "list/formats/p2p.h"

#include "list/address.h"
#include "list/column.h"
#include "list/key.h"

static bool is_commented_address(struct span line)
{
	struct key key;

	return address_take(&line, &key) && !address_take_suffix(&line, &key) &&
	       is_column_end(line) && !column_skip_separator(&line);
}

/* Detects a range inside a comment, as in `0.0.0.0 a.example # from: FIRST-LAST` */
static bool is_commented_entry(struct span line)
{
	const char *comment = memmem(line.start, span_get_length(line), "# ", 2);
	struct key key;

	return is_commented_address(line) || (comment && !key_parse_span(column_take(&line), &key));
}

bool p2p_parse_line(struct parse_context *context, struct span line)
{
	const char *colon =
		is_digit(line.end[-1]) ? memrchr(line.start, ':', span_get_length(line)) : nullptr;
	struct span rest;
	const char *error;
	struct key key;

	if (!colon)
		return false;
	rest = span_trim((struct span){ colon + 1, line.end });
	if (!address_take(&rest, &key) || span_is_empty(rest) || *rest.start == '/' ||
	    is_commented_entry(line))
		return false;
	error = address_take_suffix(&rest, &key);
	if (!error && !span_is_empty(rest))
		return false;
	record_entry_or_error(context, &key, error);
	return true;
}
