#include "kernel/gateways.h"

#include <linux/nexthop.h>

#include "kernel/netlink.h"

#define FIRST_ROUTES_SIZE 32768

struct gateway_search {
	protected_host_vec *hosts;
	u32_vec nexthop_ids; /* of the next-hop objects that default routes use */
};

static void gateway_search_free(struct gateway_search *search)
{
	vec_free(&search->nexthop_ids);
}

/* OpenVPN adds 0.0.0.0/1 and 128.0.0.0/1, and for IPv6 ::/3, 2000::/4 and 3000::/4. */
bool is_default_route(const struct rtmsg *route)
{
	return route->rtm_dst_len <= (route->rtm_family == AF_INET6 ? 4 : 1);
}

static int add_gateway(protected_host_vec *hosts, int socket_family, const void *bytes)
{
	enum family family = socket_family == AF_INET ? IPV4 : IPV6;

	if (socket_family != AF_INET && socket_family != AF_INET6)
		return 0;
	return protected_hosts_add(hosts, family, address_from_bytes(family, bytes), GUARD_GATEWAY);
}

/* `attributes` are those of a route, or of one of its next hops. */
static int add_next_hop(protected_host_vec *hosts, int socket_family, const void *attributes,
			size_t size)
{
	const struct nlattr *gateway = netlink_find_in(attributes, size, RTA_GATEWAY);
	const struct nlattr *other_family = netlink_find_in(attributes, size, RTA_VIA);
	const struct rtvia *via;

	if (gateway)
		return add_gateway(hosts, socket_family, mnl_attr_get_payload(gateway));
	if (!other_family)
		return 0;
	via = mnl_attr_get_payload(other_family);
	return add_gateway(hosts, via->rtvia_family, via->rtvia_addr);
}

static int add_route(void *context, const struct nlmsghdr *message)
{
	struct gateway_search *search = context;
	protected_host_vec *hosts = search->hosts;
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct nlattr *multipath, *nexthop_id;
	int size;

	if (!is_default_route(route))
		return 0;
	/* With net.ipv4.nexthop_compat_mode=0, the id is all that the route has. */
	nexthop_id = netlink_find_attribute(message, sizeof(*route), RTA_NH_ID);
	if (nexthop_id)
		return vec_push(&search->nexthop_ids, mnl_attr_get_u32(nexthop_id));
	multipath = netlink_find_attribute(message, sizeof(*route), RTA_MULTIPATH);
	if (!multipath)
		return add_next_hop(hosts, route->rtm_family, RTM_RTA(route), RTM_PAYLOAD(message));

	size = mnl_attr_get_payload_len(multipath);
	for (const struct rtnexthop *hop = mnl_attr_get_payload(multipath);
	     size >= (int)sizeof(*hop) && RTNH_OK(hop, size);
	     size -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop))
		TRY(add_next_hop(hosts, route->rtm_family, RTNH_DATA(hop),
				 hop->rtnh_len - sizeof(*hop)));
	return 0;
}

static bool uses_nexthop(const struct gateway_search *search, const struct nlmsghdr *message)
{
	const struct nlattr *id = netlink_find_attribute(message, sizeof(struct nhmsg), NHA_ID);

	vec_for_each(used_id, &search->nexthop_ids)
		if (id && *used_id == mnl_attr_get_u32(id))
			return true;
	return false;
}

static int add_group_members(void *context, const struct nlmsghdr *message)
{
	struct gateway_search *search = context;
	const struct nlattr *group =
		netlink_find_attribute(message, sizeof(struct nhmsg), NHA_GROUP);
	const struct nexthop_grp *members;

	if (!group || !uses_nexthop(search, message))
		return 0;
	members = mnl_attr_get_payload(group);
	for (size_t i = 0; i < mnl_attr_get_payload_len(group) / sizeof(*members); i++)
		TRY(vec_push(&search->nexthop_ids, members[i].id));
	return 0;
}

static int add_nexthop_gateway(void *context, const struct nlmsghdr *message)
{
	struct gateway_search *search = context;
	const struct nhmsg *nexthop = mnl_nlmsg_get_payload(message);
	const struct nlattr *gateway =
		netlink_find_attribute(message, sizeof(*nexthop), NHA_GATEWAY);

	if (!gateway || !uses_nexthop(search, message))
		return 0;
	return add_gateway(search->hosts, nexthop->nh_family, mnl_attr_get_payload(gateway));
}

int gateways_query(protected_host_vec *hosts, enum route_search route_search)
{
	size_t max_bytes = route_search == SEARCH_ALL_ROUTES ? SIZE_MAX : FIRST_ROUTES_SIZE;
	struct rtmsg families[] = { { .rtm_family = AF_INET }, { .rtm_family = AF_INET6 } };
	__cleanup(gateway_search_free) struct gateway_search search = { .hosts = hosts };
	struct nhmsg request = {};

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		TRY(netlink_dump_partial(RTM_GETROUTE, &families[i], sizeof(families[i]), max_bytes,
					 add_route, &search));
	if (!search.nexthop_ids.count)
		return 0;
	/* A group cannot contain another group. */
	TRY(netlink_dump(RTM_GETNEXTHOP, &request, sizeof(request), add_group_members, &search));
	return netlink_dump(RTM_GETNEXTHOP, &request, sizeof(request), add_nexthop_gateway,
			    &search);
}
