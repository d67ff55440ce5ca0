/*
 * Classifies a packet by its names: a DNS question, a TLS server name or an HTTP host.
 *
 * Each stage is a global function, which the verifier checks once instead of once per path. The
 * entry point's file defines hook_context.
 */
#pragma once

#include "name_streams.h"
#include "nxdomain.h"

/* Whether and where a packet may contain a name. */
enum payload_type {
	PAYLOAD_OTHER, /* no name */
	PAYLOAD_MALFORMED,
	PAYLOAD_DNS_QUESTION, /* a DNS datagram, whose name is in name_scratch */
	PAYLOAD_TCP_SEGMENT,  /* may start or continue a stream that has names */
};

INLINE enum payload_type parse_failure_to_payload_type(enum parse_result result)
{
	return result == PARSE_MALFORMED ? PAYLOAD_MALFORMED : PAYLOAD_OTHER;
}

/* Saves the parsed headers in name_scratch. Returns get_name_scratch(), which may be nullptr. */
INLINE struct name_scratch *init_name_scratch(const struct packet *packet, const struct link *link,
					      const struct payload *payload)
{
	struct name_scratch *scratch = get_name_scratch();

	if (scratch) {
		scratch->length = packet->length;
		scratch->link = *link;
		scratch->payload = *payload;
	}
	return scratch;
}

/* Returns the type of a UDP payload, and fills name_scratch for PAYLOAD_DNS_QUESTION. */
INLINE enum payload_type inspect_udp(const struct packet *packet, const struct link *link,
				     const struct transport *transport)
{
	enum parse_result result;
	struct name_scratch *scratch;
	struct payload payload;

	if (parse_udp(packet, transport, &payload) != PARSE_OK)
		return PAYLOAD_MALFORMED;
	scratch =
		uses_port(&payload, DNS_PORT) ? init_name_scratch(packet, link, &payload) : nullptr;
	if (!scratch)
		return PAYLOAD_OTHER;
	/* Reload the offsets from the map, so the verifier has one state for all header paths. */
	barrier();
	result = parse_dns_datagram(packet, &scratch->payload, &scratch->query.name);
	if (result != PARSE_OK)
		return parse_failure_to_payload_type(result);
	/* A reply from one hook may reach another hook, and must not be counted twice. */
	if (get_settings()->answers_dns &&
	    is_minimal_nxdomain(&scratch->payload, &scratch->query.name))
		return PAYLOAD_OTHER;
	return PAYLOAD_DNS_QUESTION;
}

/* Returns the type of a TCP payload, and fills name_scratch for PAYLOAD_TCP_SEGMENT. */
INLINE enum payload_type inspect_tcp(const struct packet *packet, const struct link *link,
				     const struct transport *transport)
{
	enum stream_protocol detected_protocol = STREAM_NONE;
	struct name_scratch *scratch;
	struct payload payload;
	u64 id;

	if (parse_tcp(packet, transport, &payload) != PARSE_OK)
		return PAYLOAD_MALFORMED;
	if (payload.size)
		detected_protocol =
			segment_detect_protocol(payload_read_head(packet, &payload), payload.size,
						uses_port(&payload, DNS_PORT));
	else if (!payload.is_syn)
		return PAYLOAD_OTHER;
	id = flow_compute_id(packet, link, payload.ports);
	if (likely(!detected_protocol && !flow_may_exist(id)))
		return PAYLOAD_OTHER;

	scratch = init_name_scratch(packet, link, &payload);
	if (!scratch)
		return PAYLOAD_OTHER;
	scratch->flow_id = id;
	scratch->detected_protocol = detected_protocol;
	return PAYLOAD_TCP_SEGMENT;
}

/*
 * Returns the enum payload_type of a packet of `length` bytes. The last three parameters are the
 * members of its struct link. For a packet without a name, this is the only cost of name matching.
 */
__noinline int detect_payload_type(hook_context *context, u32 length, u32 network_offset,
				   u32 pppoe_offset, u32 family)
{
	struct link link = { network_offset % U8_VALUE_COUNT, pppoe_offset, family };
	struct packet packet = packet_from_context(context, length);
	struct transport transport;
	enum parse_result result;

	if (!get_settings()->reads_names)
		return PAYLOAD_OTHER;
	result = parse_transport(&packet, &link, &transport);
	if (unlikely(result != PARSE_OK))
		return parse_failure_to_payload_type(result);
	if (transport.protocol == PROTOCOL_TCP)
		return inspect_tcp(&packet, &link, &transport);
	if (transport.protocol == PROTOCOL_UDP)
		return inspect_udp(&packet, &link, &transport);
	return PAYLOAD_OTHER;
}

/* Returns PASSED or the drop reason. After a drop, name_scratch has the name and its match. */
INLINE enum counter classify_names(const struct packet *packet, const struct link *link)
{
	enum payload_type payload_type =
		detect_payload_type(packet->context, packet->length, link->network_offset,
				    link->pppoe_offset, link->family);
	enum counter reason;

	if (likely(payload_type == PAYLOAD_OTHER))
		return PASSED;
	if (payload_type == PAYLOAD_DNS_QUESTION)
		return is_scratch_name_blocked() ? DROPPED_DNS : PASSED;
	if (payload_type == PAYLOAD_MALFORMED) {
		count_packet(MALFORMED, packet->length);
		return PASSED;
	}
	reason = classify_segment(packet->context);
	barrier_var(reason);
	return reason;
}
