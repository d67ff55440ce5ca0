#include "list/key.h"

#include "list/address.h"
#include "list/hostname.h"
#include "util/error.h"

#define MAX_KEY_TEXT 1024

const char *key_parse_span(struct span text, struct key *key)
{
	const char *address_error = nullptr, *name_error;
	struct span rest = text;

	if (address_take(&rest, key)) {
		address_error = address_take_suffix(&rest, key);
		if (!address_error && span_is_empty(rest))
			return nullptr;
	}
	name_error = hostname_parse_pattern(text, key);
	if (!name_error)
		return nullptr;
	return address_error ?: looks_like_address(text) ? "not a valid address" : name_error;
}

int key_parse(const char *text, size_t length, struct key *key)
{
	char padded[MAX_KEY_TEXT + SPAN_PADDING];
	const char *error;
	struct span span;
	bool is_adblock_rule;

	/* A URL may contain a password, so the message does not quote it. */
	if (memmem(text, length, "://", 3))
		return fail(-EINVAL, "a URL is not an address or a name; specify only its host");
	if (length > MAX_KEY_TEXT)
		return fail(-EINVAL, "'%.*s...' is too long for an address or a name", 40, text);
	memset(mempcpy(padded, text, length), 0, SPAN_PADDING);
	span = span_trim((struct span){ padded, padded + length });
	key->range = (struct range){};
	key->scope = SCOPE_SELF;
	key->name_length = 0;
	key->name[0] = '\0';

	is_adblock_rule = span_starts_with(span, "||") && span_strip_suffix(&span, "^") &&
			  span_strip_prefix(&span, "||");
	if (is_adblock_rule && !hostname_parse(span, key)) {
		key->scope = SCOPE_SUBTREE;
		return 0;
	}
	error = key_parse_span(span, key);
	return error ? fail(-EINVAL, "'%.300s': %s", padded, error) : 0;
}
