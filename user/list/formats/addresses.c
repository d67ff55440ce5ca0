#include "list/formats/addresses.h"

#include "list/address.h"
#include "list/browser_rule.h"
#include "list/column.h"
#include "list/fast_path.h"
#include "list/hostname.h"

#define EMULE_MAX_BLOCKING_LEVEL 127

/* `rest` follows the range in `FIRST - LAST , LEVEL , label`. */
static bool has_emule_allow_level(struct span rest)
{
	char separator;
	u32 level;

	span_skip_spaces(&rest);
	separator = span_peek(rest);
	if (!span_strip_prefix(&rest, ",") && !span_strip_prefix(&rest, ";"))
		return false;
	span_skip_spaces(&rest);
	if (!span_take_number(&rest, &level) || level <= EMULE_MAX_BLOCKING_LEVEL)
		return false;
	span_skip_spaces(&rest);
	return span_is_empty(rest) ? separator == ',' : *rest.start == separator;
}

/* `FIRST LAST PREFIX-LENGTH ...`. Without the length, the addresses may be two entries. */
static const char *join_dshield_columns(struct key *key, const struct key *last, struct span rest)
{
	enum family family = (enum family)key->kind;
	u32 length;

	if (last->kind == key->kind && column_skip_separator(&rest) &&
	    span_take_number(&rest, &length)) {
		struct range network = range_from_prefix(family, key->range.first, length);

		if (network.first == key->range.first && network.last == last->range.first) {
			key->range = network;
			return nullptr;
		}
	}
	return "two addresses on a line; use one line for each, or FIRST-LAST for a range";
}

static bool is_followed_by_hostname(struct span rest)
{
	struct key name;

	return column_skip_separator(&rest) && !hostname_parse(column_take(&rest), &name);
}

bool addresses_parse_line(struct parse_context *context, struct span line)
{
	struct span rest = line, columns;
	struct key key, second;
	const char *error;
	bool is_single_address, is_range;

	if (!address_take(&rest, &key))
		return false;
	columns = rest;
	error = address_take_suffix(&rest, &key);
	if (!error &&
	    (!is_column_end(rest) || (is_one_of(span_peek(rest), ",#") && is_cosmetic_rule(line))))
		return false;
	fast_path_set_address_template(context, line.start);
	is_single_address = rest.start == columns.start;
	is_range = !is_single_address && !is_one_of(*columns.start, "/:");
	columns = rest;
	if (!error && is_range && has_emule_allow_level(rest))
		record_skipped(context);
	else if (error || !column_skip_separator(&columns))
		record_entry_or_error(context, &key, error);
	else if (span_peek(columns) == '/' && is_digit(columns.start[1]))
		record_unreadable(context, "unexpected space before the prefix length");
	else if (span_strip_prefix(&columns, "to ") &&
		 address_take(&(struct span){ columns.start, columns.end }, &second))
		record_unreadable(
			context,
			"unexpected \"to\" between addresses; write a range as FIRST-LAST");
	else if (address_take(&columns, &second))
		record_entry_or_error(context, &key, join_dshield_columns(&key, &second, columns));
	else if (is_single_address && is_followed_by_hostname(rest))
		record_mapping(context, &key);
	else
		record_entry(context, &key);
	return true;
}
