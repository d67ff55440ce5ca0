#include "list/formats/plain.h"

#include "list/browser_rule.h"
#include "list/column.h"
#include "list/fast_path.h"
#include "list/hostname.h"
#include "list/key.h"
#include "list/value.h"

bool plain_parse_name_line(struct parse_context *context, struct span line)
{
	struct key key;

	if (hostname_parse_pattern(line, &key))
		return false;
	/* In Adblock syntax, .a.b. matches a substring of a name. */
	if (*line.start == '.' && line.end[-1] == '.') {
		record_skipped(context);
		return true;
	}
	record_entry(context, &key);
	fast_path_set_name_template(context, line, &key, record_entry);
	return true;
}

/* Words after a name make it part of a sentence, such as the title "example.org blocklist". */
static const char *check_trailing_columns(struct span rest, const struct key *key)
{
	bool follows_space = span_peek(rest) == ' ';
	struct span columns = rest;
	struct key second;

	if (!column_skip_separator(&columns))
		return nullptr;
	if (!key_parse_span(span_unquote(column_take(&(struct span){ columns.start, columns.end })),
			    &second))
		return "two entries on a line; use one line for each, or add a header to the table";
	if (key->kind == KEY_NAME && follows_space && !is_digit(*columns.start) &&
	    !is_one_of(*span_trim(rest).start, ",!"))
		return "words follow the name; put # before a comment";
	return nullptr;
}

const char *plain_parse_first_column(struct parse_context *context, struct span line)
{
	struct span value, after_scheme = line;
	const char *error;
	struct key key;

	if (is_cosmetic_rule(line))
		return "an Adblock cosmetic rule";
	if (is_one_of(*line.start, "\"'")) {
		char quote = *line.start++;

		value = span_trim(span_take_field(&line, quote));
	} else if (url_strip_scheme(&after_scheme)) {
		value = span_take_until(&line, " \t");
		while (span_strip_suffix(&value, ",") || span_strip_suffix(&value, ";"))
			continue;
	} else {
		value = column_take(&line);
	}
	error = value_parse(value, &key);
	if (!error)
		error = check_trailing_columns(line, &key);
	else if (error != url_path_error && span_peek(line) == ' ' && is_letter(span_peek(value)) &&
		 !span_find(value, '.') && !span_find(value, ':'))
		return "not an address, a name or a rule of a known format";
	if (error && error != url_path_error)
		return error;
	record_value(context, &key, error);
	if (!error && after_scheme.start > value.start)
		fast_path_set_name_template(context, span_take_until(&after_scheme, "/: \t,;"),
					    &key, record_entry);
	return nullptr;
}
