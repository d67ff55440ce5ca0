#include "service/netlink_events.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <xxhash.h>

#include "kernel/gateways.h"

/* Bounds one call, so that a flood of route updates cannot stall the event loop. */
constexpr int MAX_READS_PER_CALL = 256;

int netlink_events_open(void)
{
	autoclose int fd =
		socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct sockaddr_nl address = {
		.nl_family = AF_NETLINK,
		.nl_groups = RTMGRP_LINK | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE |
			     RTMGRP_IPV4_IFADDR | 1U << (RTNLGRP_NEXTHOP - 1),
	};

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return fail(-errno, "cannot subscribe to netlink link and route events: %m");
	return take_fd(fd);
}

/* Returns a nonzero hash of the gateways. The search is bounded, since it runs in the event loop.
 */
static u64 hash_gateways(void)
{
	autovec protected_host_vec hosts = {};

	if (gateways_query(&hosts, SEARCH_FIRST_ROUTES))
		return 1;
	return XXH3_64bits(hosts.items, hosts.count * sizeof(*hosts.items)) ?: 1;
}

/* Adds `message` to `events`. Returns true if it can have changed the gateways. */
static bool handle_message(struct netlink_events *events, const struct nlmsghdr *message,
			   link_deleted_callback *on_link_deleted, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);

	switch (message->nlmsg_type) {
	case RTM_NEWROUTE:
	case RTM_DELROUTE:
		events->default_route_changed |= is_default_route(mnl_nlmsg_get_payload(message));
		return events->default_route_changed;
	case RTM_NEWLINK:
	case RTM_DELLINK:
		events->link_changed = true;
		/* A bridge sends RTM_DELLINK with AF_BRIDGE when a port is only removed. */
		if (message->nlmsg_type == RTM_DELLINK && link->ifi_family == AF_UNSPEC)
			on_link_deleted(context, link->ifi_index);
		return true;
	default:
		return true;
	}
}

struct netlink_events netlink_events_read(int fd, u64 *gateways_hash,
					  link_deleted_callback *on_link_deleted, void *context)
{
	struct netlink_events events = {};
	bool needs_hash = !*gateways_hash;
	u32 buffer[8192];

	for (int i = 0, size; i < MAX_READS_PER_CALL; i++) {
		size = recv(fd, buffer, sizeof(buffer), 0);
		if (size < 0 && errno != ENOBUFS)
			break;
		if (size < 0) /* events were lost */
			needs_hash = events.link_changed = events.default_route_changed = true;
		for (const struct nlmsghdr *message = (void *)buffer; mnl_nlmsg_ok(message, size);
		     message = mnl_nlmsg_next(message, &size))
			needs_hash |= handle_message(&events, message, on_link_deleted, context);
	}
	/* Linux sends no route event when IPv4 routes go with their link, address or next hop. */
	if (needs_hash) {
		u64 previous_hash = exchange(*gateways_hash, hash_gateways());

		events.default_route_changed |= previous_hash && previous_hash != *gateways_hash;
	}
	return events;
}
