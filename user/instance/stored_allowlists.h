/* The last good copy of the service's local allowlists, which survives a reboot. It is an image. */
#pragma once

#include "policy/policy.h"

/* Stores the allow rules of `rules`, which it sorts. Without a local allowlist, removes the copy.
 */
int stored_allowlists_write(const char *instance_name, struct rules *rules);
/* Reads the copy into an empty `policy`, for policy_copy_list(). */
int stored_allowlists_read(const char *instance_name, struct policy *policy);
