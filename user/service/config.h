/* The service's configuration file. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>

#include "feed/feed.h"
#include "instance/options.h"

#define MAX_INTERFACES 1024

/* A `list` or `allow` line. */
struct source_config {
	char *location; /* a URL, an absolute path, or an address, CIDR or range */
	bool is_allowlist;
	u32 refresh_seconds; /* applies to a URL */
	u32 line_number;
};

union endpoint {
	struct sockaddr any; /* AF_UNSPEC if disabled */
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

struct config {
	string_vec interfaces;
	VEC(struct source_config) sources;
	struct load_options load;     /* without lists: see `sources` */
	struct attach_options attach; /* without an interface: see `interfaces` */
	struct feed_limits limits;
	union endpoint metrics;
};

/*
 * Parses `file` into the zeroed `config`, and accesses no other file. `path` must be absolute: it
 * prefixes error messages, and its directory is the base of relative paths. Returns 0 or -errno.
 */
int config_parse(struct config *config, FILE *file, const char *path);
/*
 * Parses the file `path`, and checks that each URL is well formed. With `requires_lists`, it also
 * checks that each local list is readable.
 */
int config_read(struct config *config, const char *path, bool requires_lists);
/* Returns the feed for the URL `source`, with the options of `config`. It borrows the URL. */
struct feed config_make_feed(const struct config *config, const struct source_config *source);
void config_free(struct config *config);
