/* Recognises the packets that a host needs to stay connected: DHCP and neighbour discovery. */
#pragma once

#include "parse/transport.h"

#define DHCP_SERVER 67
#define DHCP_CLIENT 68
#define DHCPV6_CLIENT 546
#define DHCPV6_SERVER 547

enum icmpv6_type {
	LISTENER_QUERY = 130,
	LISTENER_DONE = 132,
	ROUTER_SOLICITATION = 133,
	NEIGHBOUR_ADVERTISEMENT = 136,
	LISTENER_REPORT_V2 = 143,
};

/* Returns whether `ports` (source << 16 | destination) is the given pair, in either order. */
INLINE bool is_between_ports(u32 ports, u32 port_a, u32 port_b)
{
	return ports == (port_a << 16 | port_b) || ports == (port_b << 16 | port_a);
}

/*
 * Returns whether ICMPv6 `type` is NDP or MLD, with the `hop_limit` which proves that no router
 * forwarded the packet (RFC 4861, 6.1; RFC 3810, 5).
 */
INLINE bool is_neighbour_discovery(u8 type, u8 hop_limit)
{
	if (type >= ROUTER_SOLICITATION && type <= NEIGHBOUR_ADVERTISEMENT)
		return hop_limit == 255;
	/* An MLD snooping switch forwards solicitations only to hosts that answer its queries. */
	return hop_limit == 1 &&
	       ((type >= LISTENER_QUERY && type <= LISTENER_DONE) || type == LISTENER_REPORT_V2);
}

/* Returns whether `packet` is DHCP, DHCPv6, NDP or MLD. */
INLINE bool is_link_control(const struct packet *packet, const struct link *link)
{
	alignas(4) u8 header[4];
	u8 hop_limit;
	struct transport transport;

	if (parse_transport(packet, link, &transport) != PARSE_OK ||
	    packet_copy(packet->context, transport.offset, header, sizeof(header)))
		return false;
	if (transport.protocol == PROTOCOL_UDP)
		return link->family == IPV4 ?
			       is_between_ports(load_be32(header), DHCP_SERVER, DHCP_CLIENT) :
			       is_between_ports(load_be32(header), DHCPV6_SERVER, DHCPV6_CLIENT);
	return transport.protocol == PROTOCOL_ICMPV6 && link->family == IPV6 &&
	       !packet_copy(packet->context, link->network_offset + IPV6_HOP_LIMIT_OFFSET,
			    &hop_limit, 1) &&
	       is_neighbour_discovery(header[0], hop_limit);
}
