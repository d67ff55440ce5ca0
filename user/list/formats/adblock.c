#include "list/formats/adblock.h"

#include <xxhash.h>

#include "list/address.h"
#include "list/fast_path.h"
#include "list/hostname.h"
#include "list/key.h"

enum rule_flag {
	RULE_EXCEPTION = 1 << 0,
	RULE_ALL = 1 << 1,
	RULE_IMPORTANT = 1 << 2,
	RULE_BADFILTER = 1 << 3,
	RULE_CONDITIONAL = 1 << 4, /* depends on information that is not in the packet */
};

static u32 parse_modifiers(struct span modifiers)
{
	u32 flags = 0;

	while (!span_is_empty(modifiers)) {
		struct span modifier = span_take_field(&modifiers, ',');

		if (span_equals(modifier, "all"))
			flags |= RULE_ALL;
		else if (span_equals(modifier, "important"))
			flags |= RULE_IMPORTANT;
		else if (span_equals(modifier, "badfilter"))
			flags |= RULE_BADFILTER;
		else
			flags |= RULE_CONDITIONAL;
	}
	return flags;
}

/*
 * Removes the anchors of `||host^` or `|host^` from `pattern`, and sets `scope`. Returns false if
 * the pattern is not anchored to one host.
 */
static bool strip_anchors(struct span *pattern, enum name_scope *scope)
{
	bool has_end_anchor = span_strip_suffix(pattern, "|");
	struct key key;

	if (span_strip_prefix(pattern, "||"))
		*scope = span_strip_prefix(pattern, "*.") ? SCOPE_SUBDOMAINS : SCOPE_SUBTREE;
	else if (span_strip_prefix(pattern, "|"))
		*scope = SCOPE_SELF;
	else
		return false;
	has_end_anchor |= span_strip_suffix(pattern, "^");
	/* With no end anchor, the pattern matches longer hosts too, but at least this one. */
	if (!has_end_anchor)
		return !key_parse_span(*pattern, &key) && *pattern->start != '.' &&
		       pattern->end[-1] != '.' && !span_find(*pattern, ':');
	/* ||word.^ is a prefix of names, not a top-level domain. */
	return span_is_empty(*pattern) || span_find(*pattern, '.') != pattern->end - 1;
}

static const char *parse_host(struct span host, enum name_scope scope, struct key *key)
{
	struct span rest = host;
	const char *error;

	if (address_take(&rest, key) && span_is_empty(rest))
		return address_take_suffix(&rest, key);
	error = hostname_parse(host, key);
	key->scope = scope;
	return error;
}

static u64 hash_rule(const struct key *key, u32 flags)
{
	if (key->kind == KEY_NAME)
		return XXH3_64bits_withSeed(key->name, key->name_length, flags << 8 | key->scope);
	return XXH3_64bits_withSeed(&key->range, sizeof(key->range), flags << 8 | key->kind << 4);
}

static void record_rule(struct parse_context *context, struct key *key)
{
	u32 flags = context->rule_flags;
	struct rule_signature signature = { hash_rule(key, flags & ~RULE_BADFILTER),
					    context->line };
	struct deferred_lines *deferred = &context->result.deferred;

	if (flags & RULE_BADFILTER) {
		record_status(context, vec_push(&deferred->cancelled_hashes, signature.hash));
		return;
	}
	record_status(context, vec_push(&deferred->signatures, signature));
	if (flags & RULE_EXCEPTION)
		record_exception(context, key);
	else
		record_entry(context, key);
}

bool adblock_parse_line(struct parse_context *context, struct span line)
{
	u32 flags = span_strip_prefix(&line, "@@") ? RULE_EXCEPTION : 0;
	struct span modifiers, pattern;
	enum name_scope scope;
	const char *error;
	struct key key;

	if (!flags && span_peek(line) != '|')
		return span_starts_with(line, "[adblock") || span_starts_with(line, "[ublock");
	modifiers = span_take_word(&line);
	pattern = span_take_field(&modifiers, '$');
	flags |= parse_modifiers(modifiers);
	if (flags & RULE_CONDITIONAL || !strip_anchors(&pattern, &scope)) {
		record_skipped(context);
		return true;
	}
	error = parse_host(pattern, scope, &key);
	if (!error) {
		context->rule_flags = flags;
		fast_path_set_name_template(context, pattern, &key, record_rule);
		record_rule(context, &key);
		return true;
	}
	span_take_until(&pattern, "*/:?^|=&");
	if (span_is_empty(pattern))
		record_unreadable(context, error);
	else
		record_skipped(context);
	return true;
}
