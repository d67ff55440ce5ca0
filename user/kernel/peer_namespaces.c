#include "kernel/peer_namespaces.h"

#include <errno.h>
#include <linux/if_link.h>
#include <linux/net_namespace.h>

#include "kernel/netlink.h"

static int stop_if_program_matches(void *program_id, const struct nlmsghdr *link)
{
	const struct nlattr *id = netlink_find_nested(
		netlink_find_attribute(link, sizeof(struct ifinfomsg), IFLA_XDP), IFLA_XDP_PROG_ID);

	return id && mnl_attr_get_u32(id) == *(u32 *)program_id ? -EEXIST : 0;
}

static int search_peer(void *program_id, const struct nlmsghdr *peer)
{
	const struct nlattr *id =
		netlink_find_attribute(peer, sizeof(struct rtgenmsg), NETNSA_NSID);
	struct {
		struct ifinfomsg links;
		struct nlattr target;
		u32 id;
	} request = { .target = { NLA_HDRLEN + sizeof(u32), IFLA_TARGET_NETNSID } };

	if (!id)
		return 0;
	request.id = mnl_attr_get_u32(id);
	return netlink_dump(RTM_GETLINK, &request, sizeof(request), stop_if_program_matches,
			    program_id);
}

bool peer_namespaces_may_run(u32 program_id)
{
	struct rtgenmsg request = {};

	return netlink_dump(RTM_GETNSID, &request, sizeof(request), search_peer, &program_id);
}
