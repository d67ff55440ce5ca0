/* A load from its sources to its commit, for the operations of change.h. */
#pragma once

#include "feed/feed.h"
#include "instance/list_failure.h"
#include "instance/options.h"

struct load_request {
	const char *instance_name;
	const struct load_options *options; /* nullptr repeats the active load */
	enum feed_policy feed_policy;
	/* Interfaces to add. With at least one, the load may create the instance. */
	const struct attach_options *interfaces;
	size_t interface_count;
	bool requires_same_options; /* fail with -EALREADY if an attached instance has others */
	bool detaches_unrequested_egress;
	bool is_forced_reload; /* overrides the safety checks for this run of a repeated load */
	/* Set for a load of the service, which continues without these lists: see recovery.h. */
	list_failure_vec *failures;
};

/* Downloads, reads and builds with no lock, and then commits in one transaction. */
int load_run(const struct load_request *request);
