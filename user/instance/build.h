/* Builds a policy and a generation from the lists, as this host would enforce them. */
#pragma once

#include "instance/sources.h"

/* Returns true if the load that `manifest` describes exempts the logged-in SSH clients. */
bool exempts_ssh_sessions(const struct manifest *manifest);
/* Reads fetched `sources` into `policy`, applies the lock-out guard, and finalizes it. */
int build_policy(struct policy *policy, struct sources *sources, bool with_ssh_sessions);
/* Like build_policy(), for a command that loads nothing. It also downloads the feeds. */
int build_temporary_policy(struct policy *policy, const struct load_options *options);
/* Fills `generation`, except its identity and counter slots, and the statistics of `manifest`. */
int build_generation(struct generation *generation, struct manifest *manifest,
		     const struct policy *policy);
