#include "list/formats/csv.h"

#include <stdio.h>

#include "list/column.h"
#include "list/heading.h"
#include "list/value.h"

#define MAX_COLUMNS 128
#define SAMPLE_ROWS 50
/* No header is detected after this many lines that are neither entries nor comments. */
#define MAX_TITLE_LINES 20

struct column {
	struct span heading;
	/* Of the sampled rows. A URL counts only if it has a path. */
	u32 value_count, address_count, network_count, name_count, url_count;
};

struct table {
	char separator;
	u32 column_count;
	u32 row_count; /* in the sample */
	bool first_row_has_key;
	struct column columns[MAX_COLUMNS];
};

/* Splits `line` into the headings of `table`. Returns false if it is data or has only one field. */
static bool split_header(struct table *table, struct span line)
{
	bool in_quotes = false;
	struct key key;

	while (!span_is_empty(line) && table->column_count < MAX_COLUMNS) {
		struct span heading = column_take_quoted(&line, table->separator, &in_quotes);

		if (!value_parse(heading, &key) && key.kind != KEY_NAME)
			return false;
		table->columns[table->column_count++].heading = heading;
	}
	return table->column_count > 1 && !in_quotes;
}

static void sample_rows(struct table *table, struct span rows)
{
	bool in_quotes = false;
	u32 index = 0;

	while (!span_is_empty(rows) && table->row_count < SAMPLE_ROWS) {
		struct span row = span_take_field(&rows, '\n');

		if (!in_quotes && (span_is_empty(span_trim(row)) || *row.start == '#'))
			continue;
		if (!in_quotes && !span_find(row, table->separator))
			row.end = row.start;
		for (index = in_quotes ? index : 0; !span_is_empty(row); index += !in_quotes) {
			struct span field = column_take_quoted(&row, table->separator, &in_quotes);
			struct column *column =
				&table->columns[min(index, table->column_count - 1)];
			const char *error;
			struct key key;

			if (index >= table->column_count || span_is_empty(field))
				continue;
			error = value_parse(field, &key);
			column->value_count++;
			column->url_count += error == url_path_error;
			column->name_count += !error && key.kind == KEY_NAME;
			column->address_count += !error && key.kind != KEY_NAME;
			column->network_count += !error && span_find(field, '/');
			table->first_row_has_key |=
				!table->row_count && (!error || error == url_path_error);
		}
		table->row_count += !in_quotes;
	}
}

enum rank {
	RANK_NO_KEYS,
	RANK_URLS,
	RANK_POSSIBLE_NAMES, /* may also be file names, reporters or malware families */
	RANK_KEYS,
};

static enum rank rank_column(const struct table *table, const struct column *column)
{
	bool has_key_heading = is_key_heading(column->heading);

	if (!table->row_count)
		return has_key_heading ? RANK_KEYS : RANK_NO_KEYS;
	if (!column->value_count ||
	    (column->address_count + column->name_count + column->url_count) * 2 <
		    column->value_count)
		return RANK_NO_KEYS;
	if (column->url_count)
		return RANK_URLS;
	return column->address_count || has_key_heading ? RANK_KEYS : RANK_POSSIBLE_NAMES;
}

static bool has_prefix_or_suffix(struct span heading, const char *const *words)
{
	for (; *words; words++)
		if (span_starts_with(heading, *words) || span_strip_suffix(&heading, *words))
			return true;
	return false;
}

static bool is_range_pair(const struct column *first, const struct column *last)
{
	return has_prefix_or_suffix(first->heading, WORDS("start", "first", "begin", "ip_from")) &&
	       has_prefix_or_suffix(last->heading, WORDS("end", "last", "stop", "ip_to"));
}

static void reject_ambiguous_columns(struct parse_context *context, struct csv_state *csv,
				     const struct table *table, const u32 *candidates, u32 count)
{
	char names[160] = "";

	for (u32 i = 0; i < count; i++) {
		struct span heading = table->columns[candidates[i]].heading;

		snprintf(strchr(names, '\0'), sizeof(names) - strlen(names), "%s\"%.*s\"",
			 i ? ", " : "", (int)span_get_length(heading), heading.start);
	}
	snprintf(csv->error_text, sizeof(csv->error_text),
		 "the columns %s each contain addresses or names; keep only the one to block",
		 names);
	record_fatal_error(context, csv->error_text);
}

/* Detects a separate prefix length: the addresses alone would omit most of each network. */
static bool has_prefix_length_column(const struct table *table, const struct column *key_column)
{
	for (const struct column *column = table->columns;
	     column < table->columns + table->column_count; column++)
		if (column != key_column && key_column->address_count > key_column->network_count &&
		    column->value_count && !column->address_count &&
		    span_equals_any(column->heading,
				    WORDS("prefix", "prefixlen", "prefix_len", "prefix_length",
					  "cidr", "mask", "netmask")))
			return true;
	return false;
}

/* Stores the indexes of the columns with the highest rank in `candidates`. Returns their count. */
static u32 choose_columns(const struct table *table, u32 *candidates)
{
	enum rank best = RANK_URLS;
	u32 count = 0;

	for (u32 i = 0; i < table->column_count; i++) {
		enum rank rank = rank_column(table, &table->columns[i]);

		if (rank > best)
			count = 0;
		if (rank >= best)
			candidates[count++] = i;
		best = max(best, rank);
	}
	return count;
}

static bool try_header(struct parse_context *context, struct csv_state *csv, struct span header,
		       struct span rows, char separator, bool in_comment)
{
	struct table table = { .separator = separator };
	u32 candidates[MAX_COLUMNS], count;
	bool has_key_heading;

	if (!split_header(&table, header))
		return false;
	sample_rows(&table, rows);
	/* The rows that are still to come can change the decision. */
	if (context->remaining.is_preview && table.row_count < SAMPLE_ROWS)
		record_status(context, -EAGAIN);
	count = choose_columns(&table, candidates);
	if (!count)
		return false;
	has_key_heading = is_key_heading(table.columns[candidates[0]].heading);
	/* A sentence with a comma in it, or a title above the header, is not a header. */
	if (!has_key_heading &&
	    (in_comment || !table.first_row_has_key || (candidates[0] && table.row_count < 2)))
		return false;
	if (!table.first_row_has_key &&
	    (in_comment || span_contains(header, ", ") || span_is_empty(table.columns[1].heading)))
		return false;
	if (count == 1 && has_prefix_length_column(&table, &table.columns[candidates[0]]))
		record_fatal_error(context,
				   "the prefix length is in a separate column; join the two, as "
				   "in 203.0.113.0/24");
	/* The line formats parse a first column too, and also validate the columns after it. */
	if (!has_key_heading && count == 1 && candidates[0] == 0)
		return true;
	if (count > 2 || (count == 2 && !is_range_pair(&table.columns[candidates[0]],
						       &table.columns[candidates[1]])))
		reject_ambiguous_columns(context, csv, &table, candidates, count);
	csv->separator = separator;
	csv->key_column = candidates[0];
	csv->end_column = candidates[count - 1];
	return request_sequential_mode(context);
}

/* Also accepts Excel's `sep=` line. */
static bool is_single_column_header(struct span line)
{
	struct span text = span_unquote(line), rest = text;

	span_take_until(&rest, " \t,;");
	return span_starts_with(text, "sep=") || (span_is_empty(rest) && is_key_heading(text)) ||
	       span_equals(text, "ip address");
}

bool csv_parse_header(struct parse_context *context, struct csv_state *csv, struct span line)
{
	struct span comment = csv->last_comment, rows = context->remaining.text;

	if (csv->header_attempts++ > MAX_TITLE_LINES)
		return false;
	if (is_single_column_header(line))
		return true;
	for (const char *separator = "\t;,"; *separator; separator++)
		if (try_header(context, csv, line, rows, *separator, false))
			return true;
	if (!span_strip_prefix(&comment, "#"))
		return false;
	rows.start = line.start;
	for (const char *separator = "\t;,"; *separator; separator++) {
		if (try_header(context, csv, comment, rows, *separator, true)) {
			csv_parse_row(context, csv, line);
			return true;
		}
	}
	return false;
}

void csv_parse_row(struct parse_context *context, struct csv_state *csv, struct span line)
{
	u32 first_column = csv->in_quotes ? csv->column : 0;
	struct span value = {}, end = {};
	const char *error;
	struct key key, last;

	for (csv->column = first_column; !span_is_empty(line); csv->column += !csv->in_quotes) {
		struct span field = column_take_quoted(&line, csv->separator, &csv->in_quotes);

		if (csv->column == csv->key_column)
			value = field;
		if (csv->column == csv->end_column)
			end = field;
	}
	/* The key is on another line of this row. */
	if (first_column > csv->key_column || (csv->in_quotes && csv->column <= csv->key_column))
		return;
	error = span_is_empty(value) ? "the address or name is missing" : value_parse(value, &key);
	if (!error && csv->end_column != csv->key_column) {
		if (span_is_empty(end) || value_parse(end, &last) || key.kind == KEY_NAME ||
		    last.kind != key.kind || last.range.last < key.range.first)
			error = "the start and end columns do not form a valid range";
		else
			key.range.last = last.range.last;
	}
	record_value(context, &key, error);
}
