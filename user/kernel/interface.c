#include "kernel/interface.h"

#include <linux/if_link.h>
#include <linux/pkt_sched.h>
#include <net/if_arp.h>
#include <stdio.h>

#include "kernel/netlink.h"

static enum framing get_framing(u16 hardware_type)
{
	switch (hardware_type) {
	case ARPHRD_ETHER:
	case ARPHRD_LOOPBACK:
		return FRAMING_ETHERNET;
	case ARPHRD_NONE: /* tun and WireGuard */
	case ARPHRD_PPP:
	case ARPHRD_RAWIP:
	case ARPHRD_SIT:
	case ARPHRD_TUNNEL:
	case ARPHRD_TUNNEL6:
		return FRAMING_BARE_IP;
	default:
		return FRAMING_UNKNOWN;
	}
}

static int add_link(void *interfaces, const struct nlmsghdr *message)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
	const struct nlattr *name = netlink_find_attribute(message, sizeof(*link), IFLA_IFNAME);
	const struct nlattr *xdp = netlink_find_attribute(message, sizeof(*link), IFLA_XDP);
	const struct nlattr *native_id = netlink_find_nested(xdp, IFLA_XDP_DRV_PROG_ID);
	const struct nlattr *xdp_id = native_id ?: netlink_find_nested(xdp, IFLA_XDP_SKB_PROG_ID);
	const struct nlattr *kind = netlink_find_nested(
		netlink_find_attribute(message, sizeof(*link), IFLA_LINKINFO), IFLA_INFO_KIND);
	struct interface interface = { .index = link->ifi_index,
				       .framing = get_framing(link->ifi_type),
				       .is_veth = kind && streq(mnl_attr_get_str(kind), "veth") };

	if (xdp_id) {
		interface.xdp_program_id = mnl_attr_get_u32(xdp_id);
		interface.xdp_mode = native_id ? MODE_NATIVE : MODE_GENERIC;
	}
	snprintf(interface.name, sizeof(interface.name), "%s", name ? mnl_attr_get_str(name) : "");
	return vec_push((interface_vec *)interfaces, interface);
}

static int add_qdisc(void *context, const struct nlmsghdr *message)
{
	const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
	const struct nlattr *kind = netlink_find_attribute(message, sizeof(*qdisc), TCA_KIND);
	interface_vec *interfaces = context;

	if (qdisc->tcm_parent != TC_H_CLSACT || !kind)
		return 0;
	vec_for_each(interface, interfaces)
		if (interface->index == (u32)qdisc->tcm_ifindex)
			interface->qdisc = streq(mnl_attr_get_str(kind), "clsact") ?
						   QDISC_CLSACT :
						   QDISC_INGRESS_ONLY;
	return 0;
}

int interfaces_query(interface_vec *interfaces)
{
	struct ifinfomsg links = {};
	struct tcmsg qdiscs = {};

	TRY(netlink_dump(RTM_GETLINK, &links, sizeof(links), add_link, interfaces));
	return netlink_dump(RTM_GETQDISC, &qdiscs, sizeof(qdiscs), add_qdisc, interfaces);
}

int interface_get_index(const char *name, u32 *index)
{
	*index = if_nametoindex(name);
	if (*index)
		return 0;
	if (errno == ENODEV)
		return fail(-ENODEV, "there is no interface %s; `ip link` lists them", name);
	return fail(-errno, "cannot look up the interface %s: %m", name);
}

bool interface_is_deleted(const struct interface *interface)
{
	char name[IF_NAMESIZE];

	return !if_indextoname(interface->index, name) && errno == ENXIO;
}
