#include "list/formats/unbound.h"

#include "list/column.h"
#include "list/fast_path.h"
#include "list/hostname.h"

static void parse_local_zone(struct parse_context *context, struct span rest)
{
	struct span name = span_unquote(span_take_word(&rest)), type = column_take(&rest);
	const char *error;
	struct key key;

	if (span_is_empty(type)) {
		record_unreadable(context, "the local-zone has no type");
	} else if (span_equals(span_unquote(type), "always_transparent") &&
		   !hostname_parse(name, &key)) {
		key.scope = SCOPE_SUBTREE;
		record_exception(context, &key);
	} else if (span_equals(name, ".") ||
		   !span_equals_any(span_unquote(type),
				    WORDS("always_nxdomain", "always_null", "static", "refuse",
					  "deny", "always_refuse", "always_deny", "always_nodata",
					  "inform_deny"))) {
		record_skipped(context);
	} else {
		error = hostname_parse(name, &key);
		key.scope = SCOPE_SUBTREE;
		record_entry_or_error(context, &key, error);
		if (!error)
			fast_path_set_name_template(context, name, &key, record_entry);
	}
}

bool unbound_parse_line(struct parse_context *context, struct span line)
{
	if (span_strip_prefix(&line, "local-zone:")) {
		parse_local_zone(context, span_trim(line));
		return true;
	}
	return span_strip_prefix(&line, "server:") && !column_skip_separator(&line);
}

bool unbound_extract_local_data(struct span line, struct span *record)
{
	if (!span_strip_prefix(&line, "local-data:"))
		return false;
	*record = span_unquote(span_trim(span_take_field(&line, '#')));
	return true;
}
