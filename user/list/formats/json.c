#include "list/formats/json.h"

#include <jansson.h>

#include "list/heading.h"
#include "list/value.h"

enum member_kind {
	MEMBER_OTHER,
	MEMBER_KEY,
	MEMBER_URL,
	MEMBER_TYPE,
	MEMBER_ERROR,
};

static const char missing_key_error[] = "no member such as \"cidr\", \"ip\" or \"domain\"";
static const char ambiguous_record_error[] =
	"the JSON object has several addresses or names; extract the one to block, as with jq";

static struct span strip_quotes(struct span string)
{
	string.start++;
	span_strip_suffix(&string, "\"");
	return string;
}

static bool is_list_name(struct span name)
{
	return is_key_heading(name) ||
	       span_equals_any(name, WORDS("list", "blocklist", "blacklist", "denylist", "data",
					   "items", "entries", "values")) ||
	       (span_strip_suffix(&name, "s") &&
		(is_key_heading(name) || (span_strip_suffix(&name, "e") && is_key_heading(name))));
}

/* Detects members such as "allowed_ips", whose values a blocklist must not block. */
static bool is_allowlist_name(struct span name)
{
	return span_starts_with(name, "allow") || span_starts_with(name, "white") ||
	       span_starts_with(name, "trusted") || span_starts_with(name, "exclu");
}

static enum member_kind classify_member(struct span name)
{
	if (span_equals(name, "url"))
		return MEMBER_URL;
	if (span_equals(name, "type"))
		return MEMBER_TYPE;
	if (span_equals_any(name, WORDS("error", "errors", "message", "detail")))
		return MEMBER_ERROR;
	return is_key_heading(name) ? MEMBER_KEY : MEMBER_OTHER;
}

static void handle_member_name(const struct parse_context *context, struct json_state *json,
			       struct span name)
{
	size_t length = span_get_length(name);
	struct json_cached_name *cached = &json->name_cache[((u8)span_peek(name) * 7 + length) %
							    ARRAY_SIZE(json->name_cache)];

	if (cached->length != length || length > sizeof(cached->text) ||
	    memcmp(cached->text, name.start, length) != 0) {
		bool is_ignored = !context->options->allows && is_allowlist_name(name);

		cached->length = length;
		memcpy(cached->text, name.start, min(length, sizeof(cached->text)));
		cached->kind = is_ignored ? MEMBER_OTHER : classify_member(name);
		cached->is_list = !is_ignored && is_list_name(name);
	}
	json->member_kind = cached->kind;
	json->member_is_list = cached->is_list;
	if (json->tokenizer.depth == 1 && json->member_kind == MEMBER_ERROR)
		json->levels[0].is_error = true;
}

static void open_level(struct json_state *json, bool is_array)
{
	struct json_level *level = &json->levels[json->tokenizer.depth - 1];
	const struct json_level *parent = level == json->levels ? nullptr : level - 1;

	memset(level, 0, offsetof(struct json_level, key));
	level->is_array = is_array;
	level->is_record = !is_array && (!parent || parent->is_array);
	if (!parent)
		level->expects_keys = true;
	else if (parent->is_array)
		level->expects_keys = parent->expects_keys && !is_array;
	else
		level->expects_keys = is_array && json->member_is_list;
}

static const char *parse_escaped_string(struct span string, struct key *key)
{
	char text[4 * MAX_NAME_TEXT + SPAN_PADDING] = "";
	json_auto_t *value =
		json_loadb(string.start, span_get_length(string), JSON_DECODE_ANY, nullptr);
	size_t length = json_string_length(value);

	if (!length || length + SPAN_PADDING > sizeof(text))
		return "not an address or a name";
	memcpy(text, json_string_value(value), length);
	return value_parse(span_trim((struct span){ text, text + length }), key);
}

/* Like value_parse(), for a `string` with its quotes and escapes. */
static const char *parse_string(struct span string, struct key *key)
{
	if (span_find(string, '\\'))
		return parse_escaped_string(string, key);
	return value_parse(span_trim(strip_quotes(string)), key);
}

/* A URL is the key only of a record that has no other key. */
static void add_key_candidate(struct json_level *record, struct span string, bool is_url, u32 line)
{
	struct key extra_key;

	if (record->key_count && is_url)
		return;
	if (record->key_is_from_url)
		record->key_count = 0;
	record->key_error = parse_string(string, record->key_count ? &extra_key : &record->key);
	record->key_is_from_url = is_url;
	if (!record->key_error && !record->key_count++)
		record->key_line = line;
}

static void handle_string(struct parse_context *context, struct json_state *json,
			  struct span string)
{
	struct json_level *level = &json->levels[json->tokenizer.depth - 1];
	enum member_kind kind = json->member_kind;
	struct key key;

	if (level->is_array && level->expects_keys) {
		record_value(context, &key, parse_string(string, &key));
		level->has_nested_keys = true;
	} else if (level->is_array && json->tokenizer.depth == 2) {
		json->levels[0].has_ignored_addresses |=
			!parse_string(string, &key) && key.kind != KEY_NAME;
	} else if (level->is_record && kind == MEMBER_TYPE) {
		level->may_lack_keys |= span_equals(string, "\"metadata\"");
	} else if (level->is_record && (kind == MEMBER_KEY || kind == MEMBER_URL)) {
		add_key_candidate(level, string, kind == MEMBER_URL, context->line);
	}
}

/* Records the key or the error of `record`. Returns false if the record is ignored. */
static bool close_record(struct parse_context *context, struct json_level *record)
{
	if (record->has_nested_keys) {
		if (record->key_count && !record->key_is_from_url)
			record_fatal_error(context, ambiguous_record_error);
		else if (record->has_ignored_addresses)
			record_unreadable(
				context,
				"an array of addresses is ignored because its name does not "
				"identify a blocklist; extract it, as with jq");
	} else if (record->is_error) {
		record_unreadable(context, "an error message in JSON");
	} else if (record->may_lack_keys ? !record->key_count || record->key_is_from_url :
					   !record->key_count && !record->expects_keys) {
		return false;
	} else if (record->key_count == 1) {
		u32 current_line = exchange(context->line, record->key_line);

		record_entry(context, &record->key);
		context->line = current_line;
	} else if (record->key_count) {
		record_unreadable(context, ambiguous_record_error);
	} else {
		record_value(context, &record->key, record->key_error ?: missing_key_error);
	}
	return true;
}

static void close_level(struct parse_context *context, struct json_state *json, bool is_empty)
{
	struct json_level *level = &json->levels[json->tokenizer.depth], *parent;

	if (level->is_record)
		level->has_nested_keys = close_record(context, level);
	if (level == json->levels) {
		if (level->is_array && !is_empty && !level->has_nested_keys &&
		    !level->may_lack_keys)
			record_unreadable(context, "the array contains no addresses or names");
		return;
	}
	parent = level - 1;
	parent->has_nested_keys |= level->has_nested_keys;
	parent->may_lack_keys |=
		level->may_lack_keys || (level->is_array && level->expects_keys && is_empty);
}

/* Returns false at the first syntax error in `line`. */
static bool handle_tokens(struct parse_context *context, struct json_state *json, struct span line)
{
	json_resume_line(&json->tokenizer, &line);
	for (;;) {
		struct span string;
		enum json_token token = json_take_token(&json->tokenizer, &line,
							context->remaining.partial, &string);

		switch (token) {
		case TOKEN_END_OF_LINE:
			return true;
		case TOKEN_INVALID:
			return false;
		case TOKEN_MEMBER_NAME:
			handle_member_name(context, json, strip_quotes(string));
			break;
		case TOKEN_STRING:
			handle_string(context, json, string);
			break;
		case TOKEN_ARRAY_START:
		case TOKEN_OBJECT_START:
			open_level(json, token == TOKEN_ARRAY_START);
			break;
		case TOKEN_CLOSE:
		case TOKEN_CLOSE_EMPTY:
			close_level(context, json, token == TOKEN_CLOSE_EMPTY);
			break;
		}
	}
}

bool json_parse_line(struct parse_context *context, struct json_state *json, struct span line)
{
	struct json_tokenizer *tokenizer = &json->tokenizer;
	bool is_multiline = tokenizer->depth || context->remaining.partial;

	if (!tokenizer->depth && !is_json_start(line))
		return false;
	if (handle_tokens(context, json, line) &&
	    (!tokenizer->depth || request_sequential_mode(context)))
		return true;
	/* The text after a syntax error is lost, which is acceptable only for a one-line record. */
	if (is_multiline || (tokenizer->depth && json->levels[0].has_nested_keys) ||
	    tokenizer->depth > 1)
		record_fatal_error(context, "the JSON is truncated or not valid");
	else
		record_unreadable(context, "not valid JSON");
	*tokenizer = (struct json_tokenizer){};
	return true;
}
