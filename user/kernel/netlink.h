/* rtnetlink dumps of links, routes and TC objects. */
#pragma once

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "util/util.h"

/* Returns 0, or -errno to stop. */
typedef int netlink_visitor(void *context, const struct nlmsghdr *message);

/* Sends a dump request of `type` with the given family header, and calls `visit` for each reply. */
int netlink_dump(u16 type, const void *header, size_t header_size, netlink_visitor *visit,
		 void *context);

/* Like netlink_dump(), but stops after about `max_bytes` of replies. */
int netlink_dump_partial(u16 type, const void *header, size_t header_size, size_t max_bytes,
			 netlink_visitor *visit, void *context);

/* These return the first attribute of `type`, or nullptr. `nest` may be nullptr. */
const struct nlattr *netlink_find_attribute(const struct nlmsghdr *message, size_t header_size,
					    u16 type);
const struct nlattr *netlink_find_nested(const struct nlattr *nest, u16 type);
const struct nlattr *netlink_find_in(const void *attributes, size_t size, u16 type);

/* Sets `cookie` to an id of this network namespace that is unique since boot. */
int get_netns_cookie(u64 *cookie);
