#include "cli/drop_details.h"

#include <stdio.h>

#include "parse/ip.h"
#include "parse/transport.h"

#define PROTOCOL_ICMP 1

INLINE long packet_copy(void *context, u32 offset, void *to, u32 size)
{
	const struct drop_event *drop = context;

	if (offset + size > min(drop->head_size, DROP_HEAD_SIZE))
		return -1;
	memcpy(to, drop->head + offset, size);
	return 0;
}

static const char *get_protocol_name(u8 protocol)
{
	switch (protocol) {
	case PROTOCOL_TCP:
		return "tcp";
	case PROTOCOL_UDP:
		return "udp";
	case PROTOCOL_ICMP:
	case PROTOCOL_ICMPV6:
		return "icmp";
	default:
		return nullptr;
	}
}

static void escape_name(const struct drop_event *drop, char *text)
{
	for (u32 i = 0; i < drop->name_length; i++) {
		u8 c = to_lower_case(drop->name[i]);

		text += sprintf(text, c > ' ' && c <= '~' && c != '\\' ? "%c" : "\\x%02x", c);
	}
}

void drop_describe(const struct drop_event *drop, struct drop_details *details)
{
	struct packet packet = { (void *)drop, drop->head,
				 drop->head + min(drop->head_size, DROP_HEAD_SIZE), drop->length };
	struct address source = {}, destination = {};
	struct transport transport;
	struct link link;
	u8 ports[4];

	*details = (struct drop_details){};
	escape_name(drop, details->name);
	if (parse_link(&packet, drop->has_link_header, &link) ||
	    parse_address(&packet, &link, SOURCE, &source))
		return;
	parse_address(&packet, &link, DESTINATION, &destination);
	details->has_addresses = true;
	details->family = link.family;
	details->source = address_to_number(link.family, source);
	details->destination = address_to_number(link.family, destination);

	if (parse_transport(&packet, &link, &transport))
		return;
	details->protocol = get_protocol_name(transport.protocol);
	details->has_ports =
		(transport.protocol == PROTOCOL_TCP || transport.protocol == PROTOCOL_UDP) &&
		!packet_copy(packet.context, transport.offset, ports, sizeof(ports));
	if (details->has_ports) {
		details->source_port = load_be16(ports);
		details->destination_port = load_be16(ports + 2);
	}
}
