#include "list/formats/zone.h"

#include "list/address.h"
#include "list/fast_path.h"
#include "list/hostname.h"
#include "list/reserved_name.h"

struct resource_record {
	struct span owner; /* empty if the line inherits it */
	struct span type;
	struct span data; /* the first word only */
};

/* A buffer for OWNER.ORIGIN. */
struct name_buffer {
	char text[2 * (MAX_NAME_TEXT + 2) + SPAN_PADDING];
};

static bool is_ttl_or_class(struct span word)
{
	if (!is_digit(span_peek(word)))
		return span_equals(word, "in");
	while (!span_is_empty(word) &&
	       (is_digit(*word.start) || is_one_of(*word.start | 0x20, "smhdw")))
		word.start++;
	return span_is_empty(word);
}

static bool is_record_type(struct span word)
{
	return span_equals(word, "cname") ||
	       span_equals_any(word,
			       WORDS("a", "aaaa", "soa", "ns", "txt", "mx", "ptr", "srv", "dname"));
}

/* `[OWNER] [TTL] [IN] TYPE DATA...` */
static bool split_record(struct span line, struct resource_record *record)
{
	struct span word = span_take_word(&line);

	record->owner = (struct span){ word.start, word.start };
	if (!is_ttl_or_class(word) && !is_record_type(word)) {
		record->owner = word;
		word = span_take_word(&line);
	}
	while (is_ttl_or_class(word))
		word = span_take_word(&line);
	record->type = word;
	record->data = span_take_word(&line);
	return is_record_type(word) && !span_is_empty(record->data);
}

/* Outside a zone, a line must not be parsed as a record only because its second word is "a". */
static bool is_unambiguous_record(const struct resource_record *record)
{
	if (span_is_empty(record->owner))
		return false;
	if (span_equals(record->type, "a") || span_equals(record->type, "aaaa"))
		return looks_like_address(record->data);
	return true;
}

/* Returns `name` with the origin appended if it is relative, and with no trailing dot. */
static struct span qualify_name(const struct zone_state *zone, struct span name,
				struct name_buffer *buffer)
{
	char *end = buffer->text;

	if (span_strip_suffix(&name, ".") || span_get_length(name) > MAX_NAME_TEXT + 2)
		return name;
	if (!span_equals(name, "@")) {
		if (!zone->origin[0])
			return name;
		end = stpcpy(mempcpy(end, name.start, span_get_length(name)), ".");
	}
	return (struct span){ buffer->text, stpcpy(end, zone->origin) };
}

static void store_name(char *destination, struct span name)
{
	struct key key;

	stpcpy(destination, hostname_parse(name, &key) ? "" : key.name);
}

static bool parse_directive(struct parse_context *context, struct zone_state *zone,
			    struct span line)
{
	struct span directive = span_take_word(&line);
	struct name_buffer buffer;

	if (span_equals(directive, "$origin")) {
		store_name(zone->origin, qualify_name(zone, span_take_word(&line), &buffer));
		if (!zone->apex[0])
			memcpy(zone->apex, zone->origin, sizeof(zone->apex));
	} else if (span_equals(directive, "$include") || span_equals(directive, "$generate")) {
		record_unreadable(context,
				  "$INCLUDE and $GENERATE are not supported; list the records");
	} else if (!span_equals(directive, "$ttl")) {
		return false;
	}
	zone->active = true;
	request_sequential_mode(context);
	return true;
}

static void parse_policy(struct parse_context *context, const struct zone_state *zone,
			 const struct resource_record *record, struct span name)
{
	bool is_cname = span_equals(record->type, "cname");
	bool is_passthru = is_cname && span_equals(record->data, "rpz-passthru.");
	bool is_blocking =
		is_cname ? span_equals_any(record->data, WORDS(".", "*.", "rpz-drop.")) :
			   span_starts_with(record->type, "a") && is_sinkhole_address(record->data);
	key_recorder *record_name = is_passthru ? record_exception : record_entry;
	struct span relative_name = name;
	const char *error;
	struct key key;
	bool is_wildcard;

	if (zone->apex[0] && span_strip_suffix(&relative_name, zone->apex) &&
	    (span_is_empty(relative_name) || span_strip_suffix(&relative_name, ".")))
		name = relative_name;
	if ((!is_blocking && !is_passthru) || span_is_empty(record->owner) || span_is_empty(name) ||
	    span_equals(name, "*") || is_rpz_trigger(name)) {
		record_skipped(context);
		return;
	}
	is_wildcard = span_strip_prefix(&name, "*.");
	error = hostname_parse(name, &key);
	key.scope = is_wildcard ? SCOPE_SUBDOMAINS : SCOPE_SELF;
	if (error) {
		record_unreadable(context, error);
		return;
	}
	record_name(context, &key);
	if (!zone->apex[0] && !zone->origin[0])
		fast_path_set_name_template(context, name, &key, record_name);
}

bool zone_parse_line(struct parse_context *context, struct zone_state *zone, struct span line)
{
	struct name_buffer buffer;
	struct resource_record record;
	struct span name;

	line = span_take_field(&line, ';');
	if (zone->in_parentheses) {
		zone->in_parentheses = !span_find(line, ')');
		return true;
	}
	if (span_peek(line) == '$')
		return parse_directive(context, zone, line);
	if (!split_record(line, &record) || (!zone->active && !is_unambiguous_record(&record)))
		return false;
	name = qualify_name(zone, record.owner, &buffer);
	if (span_equals(record.type, "soa")) {
		store_name(zone->apex, name);
		zone->active = true;
		zone->in_parentheses = span_find(line, '(') && !span_find(line, ')');
		request_sequential_mode(context);
	} else if (!span_equals(record.type, "ns")) {
		parse_policy(context, zone, &record, name);
	}
	return true;
}
