#include "list/formats/hosts.h"

#include "list/address.h"
#include "list/column.h"
#include "list/fast_path.h"
#include "list/hostname.h"
#include "list/reserved_name.h"

static void parse_blocked_names(struct parse_context *context, struct span rest)
{
	const char *first_error = nullptr;
	u64 initial_count = context->result.entry_count;

	do {
		struct span name = column_take(&rest);
		const char *error;
		struct key key;

		if (is_system_hostname(name))
			continue;
		error = hostname_parse_pattern(name, &key);
		first_error = first_error ?: error;
		if (error)
			continue;
		record_entry(context, &key);
		fast_path_set_name_template(context, name, &key, record_entry);
	} while (column_skip_separator(&rest));
	if (first_error)
		record_unreadable(context, first_error);
	/* `127.0.0.1 bogon` does not turn a list of labelled addresses into a hosts file. */
	context->result.deferred.has_hosts_lines |=
		!first_error || context->result.entry_count > initial_count;
}

bool hosts_parse_line(struct parse_context *context, struct span line)
{
	struct span address, rest = line, name;
	struct key key;

	/* Sinkholes start with 0, 127 or ::, and other default lines with 255, fe or ff. */
	if (!is_one_of(*line.start, "0:fF") && memcmp(line.start, "127.", 4) != 0 &&
	    memcmp(line.start, "255.", 4) != 0)
		return false;
	address = column_take(&rest);
	if (!column_skip_separator(&rest))
		return false;
	line = rest;
	name = column_take(&line);
	if (!is_sinkhole_address(address)) {
		address = span_take_field(&address, '%');
		if (!is_system_hostname(name) || !address_take(&address, &key))
			return false;
		context->result.deferred.has_hosts_lines = true;
	} else if (is_digit(name.end[-1]) && !is_system_hostname(name) &&
		   hostname_parse(name, &key)) {
		/* An address list with a count, or the end of a range, in its second column. */
		return false;
	} else {
		parse_blocked_names(context, rest);
	}
	return true;
}
