/* Parses the link layer up to the IP header: Ethernet, VLAN tags and PPPoE, or raw IP. */
#pragma once

#include <linux/if_ether.h>

#include "parse/packet.h"

#define MAX_VLAN_TAGS 8
#define VLAN_TAG_SIZE 4
#define PPPOE_HEADER_SIZE 6
#define PPP_IPV4 0x21
#define PPP_IPV6 0x57

struct link {
	u32 network_offset;
	u32 pppoe_offset; /* 0 without PPPoE */
	enum family family;
};

INLINE bool is_vlan_tag(u16 type)
{
	return type == ETH_P_8021Q || type == ETH_P_8021AD || type == ETH_P_QINQ1;
}

/* Sets link->family, and returns PARSE_OK. */
INLINE enum parse_result accept_ip_family(struct link *link, enum family family)
{
	link->family = family;
	return PARSE_OK;
}

/* Sets link->family from the IP version of a packet that has no link-layer header. */
INLINE enum parse_result parse_raw_ip(const struct packet *packet, struct link *link)
{
	u8 version;

	if (packet->data + 1 > packet->data_end)
		return PARSE_MALFORMED;
	version = packet->data[0] >> 4;
	if (version == 4)
		return accept_ip_family(link, IPV4);
	return version == 6 ? accept_ip_family(link, IPV6) : PARSE_OTHER;
}

/* Advances link->network_offset past the PPPoE and PPP headers, and sets link->family. */
INLINE enum parse_result parse_pppoe(const struct packet *packet, struct link *link)
{
	const u8 *ppp = packet->data + link->network_offset + PPPOE_HEADER_SIZE;
	u8 protocol;

	if (ppp + 2 > packet->data_end)
		return PARSE_MALFORMED;
	/* The protocol field may be compressed to one byte (RFC 1661, 6.5), which Linux accepts. */
	protocol = ppp[0] ? ppp[0] : ppp[1];
	link->pppoe_offset = link->network_offset;
	link->network_offset += PPPOE_HEADER_SIZE + (ppp[0] ? 1 : 2);
	if (protocol == PPP_IPV4)
		return accept_ip_family(link, IPV4);
	return protocol == PPP_IPV6 ? accept_ip_family(link, IPV6) : PARSE_OTHER;
}

/* Fills `link` from an Ethernet frame that has at most MAX_VLAN_TAGS tags. */
INLINE enum parse_result parse_ethernet(const struct packet *packet, struct link *link)
{
	link->network_offset = ETH_HLEN;
	NO_UNROLL
	for (int tags = 0; tags <= MAX_VLAN_TAGS; tags++) {
		const u8 *payload = packet->data + link->network_offset;
		u16 type;

		if (payload > packet->data_end)
			return PARSE_MALFORMED;
		type = load_be16(payload - 2);
		if (likely(type == ETH_P_IP))
			return accept_ip_family(link, IPV4);
		if (likely(type == ETH_P_IPV6))
			return accept_ip_family(link, IPV6);
		if (type == ETH_P_PPP_SES)
			return parse_pppoe(packet, link);
		if (!is_vlan_tag(type))
			return PARSE_OTHER;
		link->network_offset += VLAN_TAG_SIZE;
	}
	return PARSE_MALFORMED;
}

/*
 * Fills `link`. `has_header` is true for Ethernet, and false for raw IP. Returns PARSE_OTHER if the
 * packet is not IPv4 or IPv6.
 */
INLINE enum parse_result parse_link(const struct packet *packet, bool has_header, struct link *link)
{
	enum parse_result result;

	*link = (struct link){};
	result = has_header ? parse_ethernet(packet, link) : parse_raw_ip(packet, link);

	/* Make the verifier check the following code once instead of once per offset. */
	link->network_offset = (u8)erase_bounds(link->network_offset, packet->length);
	return result;
}
