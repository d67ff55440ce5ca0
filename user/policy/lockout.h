/* The addresses that the lock-out guard spares, because a host needs them to stay reachable. */
#pragma once

#include "policy/key.h"
#include "util/vec.h"

/* Private, link-local, loopback and multicast ranges, sorted by address. */
extern const struct local_blocks {
	const struct range *ranges;
	size_t count;
} local_blocks[FAMILIES];

/* The first three are stored in snapshots. */
enum guard_reason {
	GUARD_GATEWAY,
	GUARD_RESOLVER,
	GUARD_SSH_CLIENT, /* exempt from false positives only */
	GUARD_LOCAL_BLOCK,
	GUARD_NEW_HOST, /* a gateway or resolver that appeared between the load and a ban */
	/* These two are exempt from the lists, but not from live bans. */
	GUARD_SSH_SESSION,
	GUARD_FEED_SERVER,
	GUARD_PUBLIC_SUFFIX,
	GUARD_REASONS,
};

struct protected_host {
	u128 address;
	enum family family;
	enum guard_reason reason;
};

typedef VEC(struct protected_host) protected_host_vec;

/* Returns the value of the JSON member `spared_as`. */
const char *guard_reason_get_name(enum guard_reason reason);
/* Returns why the guard excluded `exclusion` from a rule. */
enum guard_reason get_exclusion_reason(enum family family, struct range exclusion);
/* Appends a host to `hosts`, unless it is already there with that reason. */
int protected_hosts_add(protected_host_vec *hosts, enum family family, u128 address,
			enum guard_reason reason);
