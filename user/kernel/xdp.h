/* An instance's programs at the XDP hook of one interface. Other programs are never evicted. */
#pragma once

#include "kernel/dispatcher.h"
#include "kernel/loaded_program.h"
#include "kernel/program_set.h"

struct xdp_hook {
	bool has_dispatcher;
	u32 program_count;
	struct loaded_program programs[MAX_DISPATCHER_MEMBERS]; /* the instance's, in run order */
};

/* Fills `hook`. Returns -ENOENT if a program has been unloaded since `interface` was listed. */
int xdp_query_hook(const struct interface *interface, struct program_cache *cache,
		   struct xdp_hook *hook);
/*
 * Attaches the program of `programs` with no unfiltered moment. If the instance's program has the
 * hook to itself, it is replaced. In a dispatcher, the new program joins it and stays in standby
 * until `control` names its generation.
 */
int xdp_attach_program(const struct interface *interface, const struct xdp_hook *hook,
		       enum attach_mode requested_mode, struct program_set *programs);
int xdp_detach_program(const struct interface *interface, const struct xdp_hook *hook,
		       u32 program_id);
