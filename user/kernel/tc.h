/* An instance's program at the TC egress hook of one interface. Other programs are never evicted.
 */
#pragma once

#include "kernel/loaded_program.h"
#include "kernel/program_set.h"

struct tc_hook {
	struct loaded_program program; /* its id is 0 if the instance has none here */
	u32 handle;
	u32 priority;
};

/* Fills `hook`. Returns -ENOENT if a program is unloaded during the query. */
int tc_query_hook(const struct interface *interface, struct program_cache *cache,
		  struct tc_hook *hook);
/* Attaches the egress program of `programs`, atomically replacing the instance's current one. */
int tc_attach_program(const struct interface *interface, const struct tc_hook *hook,
		      struct program_set *programs);
/* Also removes the qdisc, if tc_attach_program() created it and no other filter uses it. */
int tc_detach_program(const struct interface *interface, const struct tc_hook *hook);
