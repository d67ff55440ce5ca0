/* The hosts that recent downloads of a feed needed, which a load exempts from the lists. */
#pragma once

#include <time.h>

#include "policy/key.h"

constexpr size_t MAX_SERVER_NAMES = 16;
constexpr size_t MAX_SERVER_ADDRESSES = 64;

struct server_address {
	u128 address;
	enum family family;
	time_t used_at;
};

/* Includes redirect targets, a proxy and failed attempts. The most recent members come first. */
struct feed_servers {
	size_t name_count, address_count;
	char names[MAX_SERVER_NAMES][MAX_NAME_TEXT + 1]; /* each passes is_valid_name() */
	time_t name_used_at[MAX_SERVER_NAMES];
	struct server_address addresses[MAX_SERVER_ADDRESSES];
	/*
	 * Changes when the members require a new load: when a connection fails and they have
	 * changed. A fingerprint covers this and not the members, which a CDN changes with each
	 * download.
	 */
	u64 revision;
};

/* These two append a member, unless it is invalid or present, or the array is full. */
void servers_add_name(struct feed_servers *servers, const char *name, time_t used_at);
void servers_add_address(struct feed_servers *servers, struct server_address address);
/*
 * Puts the members of `attempt`, which may be malformed, first in `servers`. Older members are
 * removed if they do not fit, or have not been used for 30 days.
 */
void servers_merge(struct feed_servers *servers, const struct feed_servers *attempt, time_t now);
/* Sets servers->revision to a hash of the members that is independent of their order. */
void servers_update_revision(struct feed_servers *servers);
