#include "list/formats/ipset.h"

#include "list/fast_path.h"
#include "list/key.h"

static bool has_nomatch(struct span options)
{
	while (!span_is_empty(options)) {
		if (span_strip_prefix(&options, "\""))
			span_take_field(&options, '"');
		else if (span_equals(span_take_word(&options), "nomatch"))
			return true;
	}
	return false;
}

bool ipset_parse_line(struct parse_context *context, struct span line)
{
	struct span command, entry;
	const char *error;
	struct key key;

	if (!span_starts_with(line, "add") && !span_starts_with(line, "create") &&
	    !span_starts_with(line, "flush"))
		return false;
	command = span_take_word(&line);
	span_take_word(&line);
	entry = span_take_word(&line);
	if (span_equals(command, "create"))
		return span_find(entry, ':');
	if (span_equals(command, "flush"))
		return span_is_empty(entry);
	if (!span_equals(command, "add"))
		return false;
	if (span_find(entry, ',')) {
		/* The entry applies only to one port, interface or peer. */
		record_skipped(context);
		return true;
	}
	error = key_parse_span(entry, &key);
	if (!error && key.kind == KEY_NAME)
		return false;
	fast_path_set_address_template(context, entry.start);
	if (!error && has_nomatch(line))
		record_exception(context, &key);
	else
		record_entry_or_error(context, &key, error);
	return true;
}
