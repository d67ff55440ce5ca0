/* The pins of libxdp's dispatcher, which runs several XDP programs on one interface. */
#pragma once

#include "util/util.h"

#define DISPATCHER_NAME "xdp_dispatcher"
#define MAX_DISPATCHER_MEMBERS 10

/*
 * Fills `member_ids` with the programs of a dispatcher, in the order in which they run. Returns
 * their number, which is 0 if its pins are not in this bpffs, or -errno. It takes no lock.
 */
int dispatcher_query_members(u32 ifindex, u32 dispatcher_id,
			     u32 member_ids[MAX_DISPATCHER_MEMBERS]);
/*
 * Unpins the instance's programs from dispatchers that are not attached: those of deleted
 * interfaces, and those that a killed command had just built or replaced.
 */
void remove_stale_dispatchers(const char *instance_name);
