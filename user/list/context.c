#include "list/context.h"

static void add_rule(struct parse_context *context, struct rule_set *set, struct key *key)
{
	if (key->kind == KEY_NAME && key->scope == SCOPE_SELF && context->options->subdomains)
		key->scope = SCOPE_SUBTREE;
	context->past_header = true;
	context->result.entry_count++;
	record_status(context, rule_set_add(set, key, context->line));
}

void record_entry(struct parse_context *context, struct key *key)
{
	add_rule(context, &context->result.block, key);
}

void record_exception(struct parse_context *context, struct key *key)
{
	add_rule(context, &context->result.allow, key);
}

void record_mapping(struct parse_context *context, struct key *address)
{
	add_rule(context, &context->result.deferred.mappings, address);
}

void record_skipped(struct parse_context *context)
{
	context->result.skipped_count++;
}

void record_unreadable(struct parse_context *context, const char *reason)
{
	struct parse_result *result = &context->result;

	if (result->unreadable_count < MAX_REPORTED_ERRORS)
		result->errors[result->unreadable_count] =
			(struct parse_error){ context->line, reason };
	result->unreadable_count++;
}

void record_entry_or_error(struct parse_context *context, struct key *key, const char *error)
{
	if (error)
		record_unreadable(context, error);
	else
		record_entry(context, key);
}

void record_fatal_error(struct parse_context *context, const char *reason)
{
	if (!context->result.fatal_error.reason)
		context->result.fatal_error = (struct parse_error){ context->line, reason };
}

bool request_sequential_mode(struct parse_context *context)
{
	context->sequential |= !context->past_header;
	return context->sequential;
}

static void clear_rule_set(struct rule_set *set)
{
	set->ipv4.count = set->ipv6.count = 0;
	set->ranges[IPV4].count = set->ranges[IPV6].count = 0;
	set->names.count = set->name_text.count = 0;
}

void parse_result_clear(struct parse_result *result)
{
	clear_rule_set(&result->block);
	clear_rule_set(&result->allow);
	clear_rule_set(&result->deferred.mappings);
	result->deferred.signatures.count = result->deferred.cancelled_hashes.count = 0;
	result->entry_count = result->skipped_count = result->unreadable_count = 0;
}

void parse_result_free(struct parse_result *result)
{
	rule_set_free(&result->block);
	rule_set_free(&result->allow);
	deferred_free(&result->deferred);
}
