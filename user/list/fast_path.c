#include "list/fast_path.h"

#include "list/hostname.h"
#include "list/ipv4.h"
#include "list/reserved_name.h"

#define MIN_IPV4_LINE_BYTES sizeof("0.0.0.0")
/* If no lines match their templates, an attempt after every line would cost 20% of the time. */
#define RETRY_INTERVAL_LINES 16

/* Consumes `expected`, which is case-sensitive, from the start of `text`. */
INLINE bool skip_exact(struct span *text, struct span expected)
{
	if (span_get_length(*text) < span_get_length(expected) ||
	    (!span_is_empty(expected) &&
	     memcmp(text->start, expected.start, span_get_length(expected)) != 0))
		return false;
	text->start += span_get_length(expected);
	return true;
}

/*
 * Consumes a delimiter and a number, and returns the number. If that is missing or above `limit`,
 * consumes nothing and returns `limit`.
 */
INLINE u32 take_delimited_number(struct span *text, u32 limit)
{
	u32 digit_count = __builtin_ctz(find_non_digits(text->start + 1) | 1 << 6), number;
	const char *end = text->start + 1 + digit_count;

	if (digit_count - 1 > 4)
		return limit;
	number = convert_digit_groups(
		load_padded_digits(end - min(digit_count, 4), min(digit_count, 4)));
	if (digit_count == 5)
		number += (text->start[1] - '0') * 10000;
	if (number > limit)
		return limit;
	text->start = end;
	return number;
}

/* Consumes a count or a comment, neither of which affects the preceding address. */
INLINE void skip_annotation(struct span *text)
{
	if (!is_one_of(*text->start, " \t"))
		return;
	text->start++;
	if (is_one_of(*text->start, "#;"))
		text->start = span_find(*text, '\n') ?: text->end;
	else
		text->start += __builtin_ctz(find_non_digits(text->start) | 1 << 7);
}

/* A chunk ends at a line end, so no earlier step can overrun it unless this returns false. */
INLINE bool skip_line_end(struct span *text)
{
	text->start += *text->start == '\r';
	return text->start < text->end && *text->start++ == '\n';
}

/*
 * Consumes the rest of the line after an address, and applies it to `first` and `last`. Returns
 * false if the line needs the general parser.
 */
INLINE bool take_address_suffix(struct span *text, u32 *first, u32 *last, bool allow_annotation)
{
	if (*text->start == '-') {
		text->start += 1 + ipv4_scan(text->start + 1, last);
		return *last > *first && skip_line_end(text);
	}
	if (*text->start == '/') {
		u32 host_bits = (u64)UINT32_MAX >> take_delimited_number(text, 32);

		*first &= ~host_bits;
		*last |= host_bits;
	} else if (*text->start == ':') {
		take_delimited_number(text, UINT16_MAX);
	}
	if (allow_annotation)
		skip_annotation(text);
	return skip_line_end(text);
}

static int parse_address_lines(struct parse_context *context, struct span line_prefix)
{
	struct rule_set *set = &context->result.block;
	struct span text = context->remaining.text;
	u32 line = context->line;
	size_t count = set->ipv4.count;
	ipv4_rule *rules;

	TRY(vec_reserve(&set->ipv4, span_get_length(text) / MIN_IPV4_LINE_BYTES));
	rules = set->ipv4.items;
	for (; !span_is_empty(text); line++) {
		struct span rest = text;
		u32 first, last, length;

		if (!skip_exact(&rest, line_prefix) || !(length = ipv4_scan(rest.start, &first)))
			break;
		rest.start += length;
		last = first;
		if (likely(*rest.start == '\n'))
			rest.start++;
		else if (!take_address_suffix(&rest, &first, &last, span_is_empty(line_prefix)))
			break;
		if (likely(first == last))
			rules[count++] = ipv4_rule_pack(first, line);
		else
			TRY(vec_push(&set->ranges[IPV4],
				     (struct range_rule){ { first, last }, line }));
		text = rest;
	}
	set->ipv4.count = count;
	context->result.entry_count += line - context->line;
	context->line = line;
	context->remaining.text = text;
	return 0;
}

static void parse_name_lines(struct parse_context *context, struct span line_prefix,
			     struct span line_suffix)
{
	struct span text = context->remaining.text;
	struct key key;

	while (!span_is_empty(text) && !context->result.status) {
		struct span name = span_take_field(&text, '\n'), tail;

		if (!skip_exact(&name, line_prefix) ||
		    span_get_length(name) < span_get_length(line_suffix))
			return;
		tail = (struct span){ name.end - span_get_length(line_suffix), name.end };
		name.end = tail.start;
		if (!skip_exact(&tail, line_suffix) || hostname_parse_pattern(name, &key) ||
		    key.scope != SCOPE_SELF || name.end[-1] == '.' || is_system_hostname(name) ||
		    is_rpz_trigger(name))
			return;
		key.scope = context->line_template.scope;
		context->line_template.record_name(context, &key);
		context->line++;
		context->remaining.text = text;
	}
}

void fast_path_set_address_template(struct parse_context *context, const char *key_start)
{
	context->line_template = (struct line_template){ .key = { key_start, key_start } };
}

void fast_path_set_name_template(struct parse_context *context, struct span text,
				 const struct key *key, key_recorder *record_name)
{
	if (key->kind != KEY_NAME)
		return;
	if (!span_strip_prefix(&text, "*."))
		span_strip_prefix(&text, ".");
	span_strip_suffix(&text, ".");
	context->line_template = (struct line_template){ text, key->scope, record_name };
}

void fast_path_parse_lines(struct parse_context *context, struct span template_line)
{
	struct span line_prefix = { template_line.start, context->line_template.key.start };
	u32 first_line = context->line;

	if (context->line < context->next_fast_path_line)
		return;
	if (context->line_template.record_name)
		parse_name_lines(
			context, line_prefix,
			(struct span){ context->line_template.key.end, template_line.end });
	else
		record_status(context, parse_address_lines(context, line_prefix));
	if (context->line == first_line)
		context->next_fast_path_line = first_line + RETRY_INTERVAL_LINES;
}
