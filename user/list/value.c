#include "list/value.h"

#include "list/hostname.h"
#include "list/key.h"

const char url_path_error[] = "the URL has a path, so it does not cover its entire host";

/* key_parse_span() accepts a port after an address, but not after a name. */
static const char *parse_host_and_port(struct span text, struct key *key)
{
	const char *error = key_parse_span(text, key);
	struct span port = text, host;
	u32 number;

	if (!error)
		return nullptr;
	host = span_take_field(&port, ':');
	if (span_take_number(&port, &number) && span_is_empty(port) && number <= UINT16_MAX &&
	    !hostname_parse_pattern(host, key))
		return nullptr;
	return error;
}

const char *value_parse(struct span text, struct key *key)
{
	struct span host;

	if (!url_strip_scheme(&text))
		return parse_host_and_port(text, key);
	host = span_take_until(&text, "/?#@");
	span_strip_prefix(&text, "/");
	return span_is_empty(text) ? parse_host_and_port(host, key) : url_path_error;
}

void record_value(struct parse_context *context, struct key *key, const char *error)
{
	if (error == url_path_error)
		record_skipped(context);
	else
		record_entry_or_error(context, key, error);
}
