/* The feeds that the loaded filters use: their servers stay reachable, and their copies cached. */
#pragma once

#include "feed/servers.h"
#include "policy/policy.h"

/* Exempts the addresses and names of `servers` from the lists of `policy`, before it is finalized.
 */
int exempt_feed_servers(struct policy *policy, const struct feed_servers *servers);
/* Does the same for the feeds of all loaded filters but `instance_name`. */
int exempt_other_feed_servers(struct policy *policy, const char *instance_name);
/* Removes the cached feeds that no filter uses. It follows a commit, so a failure is a notice. */
void remove_unused_feeds(void);
