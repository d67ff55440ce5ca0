#include "list/parser.h"

#include "list/browser_rule.h"
#include "list/content_check.h"
#include "list/fast_path.h"
#include "list/formats/adblock.h"
#include "list/formats/addresses.h"
#include "list/formats/dnsmasq.h"
#include "list/formats/hosts.h"
#include "list/formats/ipset.h"
#include "list/formats/p2p.h"
#include "list/formats/plain.h"
#include "list/formats/unbound.h"

/* Concatenated files contain byte-order marks, and pasted text contains non-ASCII spaces. */
static struct span trim_line(struct span line)
{
	static const char *const invisible[] = { "\ufeff", "\u00a0", "\u200b" };
	size_t length;

	do {
		line = span_trim(line);
		length = span_get_length(line);
		if (!length || !((*line.start | line.end[-1]) & 0x80))
			break;
		for (size_t i = 0; i < ARRAY_SIZE(invisible); i++)
			if (!span_strip_prefix(&line, invisible[i]))
				span_strip_suffix(&line, invisible[i]);
	} while (span_get_length(line) < length);
	return line;
}

static bool is_comment(struct span line)
{
	return is_one_of(*line.start, "#;!") || span_starts_with(line, "//") ||
	       span_starts_with(line, "\"#");
}

/* Also accepts an empty spreadsheet row and the DOS end-of-file character. */
static bool is_blank(struct span line)
{
	while (!span_is_empty(line) && is_one_of(*line.start, ",;\" \t\x1a"))
		line.start++;
	return span_is_empty(line);
}

/* Unbound's local-data option embeds a record in zone file syntax. */
static bool parse_embedded_record(struct parser *parser, struct span line)
{
	struct span record;

	if (!unbound_extract_local_data(line, &record))
		return false;
	if (span_is_empty(record) || !zone_parse_line(&parser->context, &parser->zone, record))
		record_skipped(&parser->context);
	return true;
}

/* Tries the formats in order of precedence. Returns false if none accepts `line`. */
static bool parse_known_format(struct parser *parser, struct span line)
{
	struct parse_context *context = &parser->context;

	/* A P2P label can look like any other format, so P2P comes early. */
	return (parser->zone.active && zone_parse_line(context, &parser->zone, line)) ||
	       p2p_parse_line(context, line) || adblock_parse_line(context, line) ||
	       json_parse_line(context, &parser->json, line) || hosts_parse_line(context, line) ||
	       addresses_parse_line(context, line) || dnsmasq_parse_line(context, line) ||
	       unbound_parse_line(context, line) || ipset_parse_line(context, line) ||
	       plain_parse_name_line(context, line) || parse_embedded_record(parser, line) ||
	       zone_parse_line(context, &parser->zone, line);
}

static void parse_unknown_format(struct parser *parser, struct span line)
{
	struct parse_context *context = &parser->context;
	const char *error = content_check_markup(line, !context->past_header);

	if (error) {
		record_fatal_error(context, error);
		return;
	}
	error = plain_parse_first_column(context, line);
	if (!error || (!context->past_header && csv_parse_header(context, &parser->csv, line)))
		return;
	if (is_browser_rule(line))
		record_skipped(context);
	else
		record_unreadable(context, error);
}

static void parse_line(struct parser *parser, struct span raw_line)
{
	struct parse_context *context = &parser->context;
	struct json_state *json = &parser->json;
	struct csv_state *csv = &parser->csv;
	struct span line = trim_line(raw_line);

	if (json->tokenizer.depth) {
		json_parse_line(context, json, json->tokenizer.in_string ? raw_line : line);
	} else if (span_get_length(line) > MAX_LINE_BYTES || context->remaining.partial) {
		if (!request_sequential_mode(context) || !json_parse_line(context, json, line))
			record_fatal_error(
				context,
				"the line is longer than 1 MiB; use one line for each entry");
	} else if (csv->in_quotes) {
		csv_parse_row(context, csv, raw_line);
	} else if (is_blank(line)) {
		return;
	} else if (csv->separator) {
		/* A row with an empty first field starts with a semicolon or a tab. */
		if (*line.start == csv->separator || !is_comment(line))
			csv_parse_row(context, csv, csv->separator == '\t' ? raw_line : line);
	} else if (is_comment(line)) {
		if (span_get_length(line) > 1)
			csv->last_comment = line;
	} else if (!parse_known_format(parser, line)) {
		parse_unknown_format(parser, line);
	}
}

void parser_parse_chunk(struct parser *parser, struct chunk chunk)
{
	struct parse_context *context = &parser->context;
	struct parse_result *result = &context->result;
	struct span *text = &context->remaining.text;

	context->remaining = chunk;
	parser->csv.last_comment = (struct span){};
	if (!context->sequential)
		parser->zone = (struct zone_state){};
	while (!span_is_empty(*text) && !result->status && !result->fatal_error.reason) {
		struct span line = span_take_field(text, '\n');
		u64 entry_count = result->entry_count, unreadable_count = result->unreadable_count;

		context->line_template.key.start = nullptr;
		parse_line(parser, line);
		context->line += !chunk.partial;
		if (context->line_template.key.start && result->entry_count == entry_count + 1 &&
		    result->unreadable_count == unreadable_count)
			fast_path_parse_lines(context, line);
	}
}

bool parser_rejects_preview(const struct parser *parser, struct chunk preview)
{
	struct parser copy = *parser;
	struct parse_result *result = &copy.context.result;
	bool is_rejected;

	*result = (struct parse_result){};
	parser_parse_chunk(&copy, preview);
	is_rejected =
		!result->status && (result->fatal_error.reason ||
				    (result->unreadable_count && copy.context.options->strict));
	parse_result_free(result);
	return is_rejected;
}

void parser_check_eof(struct parser *parser)
{
	struct parse_context *context = &parser->context;
	const char *error = nullptr;

	if (parser->json.tokenizer.depth)
		error = "the JSON is truncated";
	else if (parser->csv.in_quotes)
		error = "the file ends inside a quoted field; it is truncated or lacks a quote";
	else if (parser->zone.in_parentheses)
		error = "the zone ends inside parentheses; it is truncated or lacks a \")\"";
	if (error && !context->result.fatal_error.reason)
		context->result.fatal_error =
			(struct parse_error){ context->line - !!context->line, error };
}
