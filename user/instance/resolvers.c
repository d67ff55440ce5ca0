#include "instance/resolvers.h"

#include <fnmatch.h>

#include "list/directory.h"
#include "list/key.h"
#include "list/span.h"
#include "util/text_file.h"

#define RESOLVED_RESOLV_CONF "/run/systemd/resolve/resolv.conf"

/* The index in resolver_files at which each format begins. */
enum {
	FIRST_RESOLVED_STATE = 4,
	FIRST_RESOLVED_CONFIG = 6,
};

/*
 * A local stub resolver keeps its upstream servers in a resolv.conf of its own. That of
 * systemd-resolved omits the servers of a link that is no default route, those on another port, and
 * the fallback servers while any other is known.
 */
const char *const resolver_files[RESOLVER_FILES] = {
	"/etc/resolv.conf",
	RESOLVED_RESOLV_CONF,
	"/run/NetworkManager/no-stub-resolv.conf",
	"/run/dnsmasq/resolv.conf",

	[FIRST_RESOLVED_STATE] = "/run/systemd/resolve/netif",
	"/run/systemd/netif/links",

	[FIRST_RESOLVED_CONFIG] = "/etc/systemd/resolved.conf",
	"/etc/systemd/resolved.conf.d",
	"/run/systemd/resolved.conf",
	"/run/systemd/resolved.conf.d",
	"/usr/local/lib/systemd/resolved.conf",
	"/usr/local/lib/systemd/resolved.conf.d",
	"/usr/lib/systemd/resolved.conf",
	"/usr/lib/systemd/resolved.conf.d",
};

struct resolver_reader {
	protected_host_vec *hosts;
	const char *path_pattern; /* for fnmatch() */
	bool is_continuation;	  /* the previous line ended a list of servers with a backslash */
};

/* `server` is ADDRESS[:PORT][%ZONE][#NAME], where an IPv6 address with a port is in brackets. */
static int add_server(protected_host_vec *hosts, struct span server)
{
	struct span address;
	const char *colon;
	struct key key;

	span_strip_prefix(&server, "[");
	address = span_take_until(&server, "]%#;");
	colon = span_find(address, ':');
	if (colon && !span_find((struct span){ colon + 1, address.end }, ':'))
		address.end = colon;
	if (!key_parse_address(address.start, span_get_length(address), &key))
		return 0;
	return protected_hosts_add(hosts, (enum family)key.kind, key.range.first, GUARD_RESOLVER);
}

static int parse_line(struct resolver_reader *reader, struct span line)
{
	if (span_peek(line) == '#' || span_peek(line) == ';')
		return 0;
	if (!reader->is_continuation) {
		if (span_strip_prefix(&line, "nameserver")) {
			span_skip_spaces(&line);
			return add_server(reader->hosts, span_take_word(&line));
		}
		if (!span_equals_any(span_trim(span_take_field(&line, '=')),
				     WORDS("servers", "dns", "fallbackdns")))
			return 0;
	}
	reader->is_continuation = span_strip_suffix(&line, "\\");
	for (line = span_unquote(span_trim(line)); !span_is_empty(line);)
		TRY(add_server(reader->hosts, span_take_word(&line)));
	return 0;
}

static int read_resolver_file(void *context, const struct directory_entry *entry)
{
	struct resolver_reader *reader = context;
	autofile FILE *file = nullptr;
	autofree char *line = nullptr;

	if (entry->error || !S_ISREG(entry->status->st_mode) ||
	    fnmatch(reader->path_pattern, entry->path, 0))
		return 0;
	file = fopen(entry->path, "re");
	if (!file && (errno == ENOENT || errno == EACCES))
		return 0;
	reader->is_continuation = false;
	for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
		struct span text = span_from_string(line);

		TRY(parse_line(reader, span_trim(span_take_until(&text, "\r\n"))));
	}
	return file && feof(file) ? 0 : fail(-errno, "cannot read %s: %m", entry->path);
}

int resolvers_query(protected_host_vec *hosts)
{
	bool uses_resolved = !access(RESOLVED_RESOLV_CONF, F_OK);

	for (size_t i = 0; i < (uses_resolved ? RESOLVER_FILES : FIRST_RESOLVED_STATE); i++) {
		struct resolver_reader reader = {
			.hosts = hosts,
			.path_pattern = i < FIRST_RESOLVED_CONFIG ? "*" : "*.conf",
		};

		TRY(directory_walk(resolver_files[i], read_resolver_file, &reader));
	}
	return 0;
}
