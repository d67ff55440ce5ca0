/* rtnetlink notifications about interfaces and default routes. */
#pragma once

#include "util/util.h"

struct netlink_events {
	bool link_changed;	    /* an interface was added, removed or modified */
	bool default_route_changed; /* a default route or its gateway changed */
};

typedef void link_deleted_callback(void *context, u32 ifindex);

/* Returns a non-blocking socket that is readable when there are notifications, or -errno. */
int netlink_events_open(void);
/*
 * Reads the pending notifications from `fd`, and calls `on_link_deleted` for each deletion.
 * `*gateways_hash` is kept between calls, and starts as 0.
 */
struct netlink_events netlink_events_read(int fd, u64 *gateways_hash,
					  link_deleted_callback *on_link_deleted, void *context);
