/* Packet classification and counting, for both directions. */
#pragma once

#include "drop_log.h"
#include "live.h"
#include "maps.h"
#include "names.h"
#include "parse/ip.h"
#include "parse/link_control.h"
#include "parse/too_big.h"
#include "shared/addresses.h"

struct verdict {
	enum counter reason;	 /* PASSED, or why the packet is dropped */
	int match;		 /* for a drop: the list index or enum match to count it under */
	const struct name *name; /* for a drop by name; otherwise nullptr */
};

/* A lookup with at most this many levels of the default filter is inlined, to save a call. */
#define MAX_INLINED_LEVELS 3

#define VERDICT_PASS ((struct verdict){ .reason = PASSED })

/*
 * Returns whether this program classifies packets, or passes them all.
 *
 * During a handover behind the dispatcher, two generations see each packet, and one of them is
 * active. libxdp runs the older one first, so a packet that races with the switch is classified by
 * both, never by neither. Outside a handover, an outdated program is one whose interface has left
 * the network namespace, and it stays active.
 */
INLINE bool is_program_active(void)
{
	u64 generation = get_control()->generation;

	if (likely(generation == get_settings()->identity.generation))
		return true;
	if (generation < get_settings()->identity.generation)
		return !get_settings()->starts_in_standby;
	return !get_control()->handover_active;
}

/* Returns the packet length in bytes, including fragments. The entry point's file defines it. */
INLINE u32 get_packet_length(hook_context *context);

/* Returns the verdict for a packet whose parsing failed with `result`, and sets packet->length. */
INLINE struct verdict pass_unparsed(struct packet *packet, enum parse_result result)
{
	packet->length = get_packet_length(packet->context);
	if (result == PARSE_MALFORMED)
		count_packet(MALFORMED, packet->length);
	return VERDICT_PASS;
}

/* Returns whether a static or live allow rule covers the address `high`:`low`. */
__noinline int is_allowed_address(u64 high, u64 low, u32 family)
{
	const struct tables *tables = &get_settings()->tables;
	struct address address = { high, low };

	if (!get_settings()->reads_names)
		return false;
	if ((family == IPV4 ? find_address_exemption(tables, IPV4, address) :
			      find_address_exemption(tables, IPV6, address)) == EXEMPT_ALLOWED)
		return true;
	return apply_live_address_entries(MATCH_NONE, family & 1, address) == MATCH_ALLOWED;
}

/* Returns whether an allow rule covers the packet's `endpoint` address. */
INLINE bool has_allowed_endpoint(const struct packet *packet, const struct link *link,
				 enum endpoint endpoint)
{
	struct address address;

	return parse_address(packet, link, endpoint, &address) == PARSE_OK &&
	       is_allowed_address(address.high, address.low, link->family);
}

/*
 * Classifies a packet by its names. An allowed address overrides a blocked name; it is looked up
 * only after a name match, since those are rare.
 */
INLINE struct verdict classify_payload(const struct packet *packet, const struct link *link)
{
	enum counter reason = classify_names(packet, link);
	const struct name_scratch *scratch = reason == PASSED ? nullptr : get_name_scratch();

	if (!scratch || has_allowed_endpoint(packet, link, SOURCE) ||
	    (DIRECTION == EGRESS && has_allowed_endpoint(packet, link, DESTINATION)))
		return VERDICT_PASS;
	return (struct verdict){ reason, scratch->match, &scratch->query.name };
}

/* Returns whether the packet is DHCP or neighbour discovery, and the settings exempt those. */
__noinline int is_exempt_link_control(hook_context *context, u32 length, u32 network_offset,
				      u32 family)
{
	struct link link = { .network_offset = (u8)network_offset, .family = family };
	struct packet packet = packet_from_context(context, length);

	return get_settings()->exempts_link_control && is_link_control(&packet, &link);
}

/* Returns whether the lookup for `family` is too large to inline into the entry point. */
INLINE bool needs_outlined_lookup(enum family family)
{
	const struct tables *tables = &get_settings()->tables;
	u32 max_inlined_levels = tables->filter_kind == FILTER_BLOCKED ? MAX_INLINED_LEVELS : 0;

	return tables->addresses[family].level_count > max_inlined_levels && !LEAN;
}

/*
 * match_address() for the address `high`:`low`, as a global function: the verifier checks it once,
 * but checks inlined code once per path.
 */
__noinline int match_address_outlined(u64 high, u64 low, u32 family)
{
	const struct tables *tables = &get_settings()->tables;
	struct address address = { high, low };

	if (family == IPV4)
		return needs_outlined_lookup(IPV4) ? match_address(tables, IPV4, address) :
						     MATCH_NONE;
	return needs_outlined_lookup(IPV6) ? match_address(tables, IPV6, address) : MATCH_NONE;
}

/* Returns match_address() for `address`, inlined if it is small enough. */
INLINE int match_listed_address(enum family family, struct address address)
{
	return needs_outlined_lookup(family) ?
		       match_address_outlined(address.high, address.low, family) :
		       match_address(&get_settings()->tables, family, address);
}

/*
 * These messages are rare, so the lookups skip the filters where they can. Each inlined probe would
 * lengthen the verification of every load.
 */
INLINE bool quotes_unlisted_destination(const struct packet *packet, struct link link)
{
	const struct tables *tables = &get_settings()->tables;
	struct address address;
	int match;

	if (!parse_too_big(packet, &link, &address))
		return false;
	match = is_exact(tables) && !needs_outlined_lookup(link.family) ?
			match_exact_tables(tables, link.family, address) :
			match_listed_address(link.family, address);
	if (has_live_entries((enum live_key_type)link.family))
		match = merge_live_match(
			match, live_confirm_address(address.high, address.low, link.family, 0));
	return match < 0;
}

/*
 * Returns whether the packet is an ICMP "too big" message about a packet to an unlisted host, whose
 * connection would stall without it. On egress there is no such case: the message goes to one end
 * of the connection, and that is the address which is listed.
 */
__noinline int is_exempt_too_big(hook_context *context, u32 network_offset, u32 family)
{
	struct packet packet = packet_from_context(context, 0);
	struct link link = { .network_offset = (u8)network_offset, .family = IPV4 };

	if (family == IPV4)
		return quotes_unlisted_destination(&packet, link);
	link.family = IPV6;
	return quotes_unlisted_destination(&packet, link);
}

/* Reloads the packet pointers, since keeping them across the lookup would cost every packet. */
INLINE bool context_has_icmp(hook_context *context, const struct link *link)
{
	struct packet packet;

	barrier_var(context);
	packet = packet_from_context(context, 0);
	return is_icmp(&packet, link);
}

/*
 * Classifies an IP packet by its remote address, and then by its names. `family` must be a
 * constant, so that the compiler specialises the code for it.
 */
INLINE struct verdict classify_by_address(struct packet *packet, const struct link *link,
					  enum family family)
{
	struct link typed_link = { link->network_offset, link->pppoe_offset, family };
	struct address address;
	int match;

	if (parse_address(packet, &typed_link, DIRECTION == INGRESS ? SOURCE : DESTINATION,
			  &address))
		return pass_unparsed(packet, PARSE_MALFORMED);
	/* In XDP, the helper call for the length costs as much as the lookup. */
	if (unlikely(!is_ip_packet_within_length(packet, &typed_link)))
		packet->length = get_packet_length(packet->context);
	match = match_listed_address(family, address);
	if (unlikely(match == MATCH_FALSE_POSITIVE))
		count_packet(OVERRULED, packet->length);
	match = apply_live_address_entries(match, family, address);
	if (match < 0)
		return !LEAN && get_settings()->reads_names ?
			       classify_payload(packet, &typed_link) :
			       VERDICT_PASS;
	if (DIRECTION == INGRESS && unlikely(context_has_icmp(packet->context, &typed_link)) &&
	    is_exempt_too_big(packet->context, link->network_offset, family))
		return VERDICT_PASS;
	if (get_settings()->exempts_link_control &&
	    is_exempt_link_control(packet->context, packet->length, link->network_offset, family))
		return VERDICT_PASS;
	return (struct verdict){ family == IPV4 ? DROPPED_IPV4 : DROPPED_IPV6, match, nullptr };
}

/*
 * Returns the verdict for `packet`. On entry, packet->length may be the length of the linear data;
 * on return it includes the fragments.
 */
INLINE struct verdict classify_packet(struct packet *packet)
{
	struct link link;
	enum parse_result result = parse_link(packet, get_settings()->has_link_header, &link);

	if (unlikely(result != PARSE_OK))
		return pass_unparsed(packet, result);
	if (link.family == IPV4)
		return classify_by_address(packet, &link, IPV4);
	return classify_by_address(packet, &link, IPV6);
}

/* Counts a classified packet under its verdict. A drop is also counted for its list, and logged. */
INLINE void update_counters(const struct packet *packet, struct verdict verdict)
{
	u64 match = verdict.match;
	struct packet_counter *list_counter;
	u32 slot;

	count_packet(verdict.reason, packet->length);
	if (verdict.reason == PASSED)
		return;
	barrier_var(match);
	slot = match < MATCH_COUNT ? get_settings()->counter_slots[match] : SLOT_PROBABLE;
	list_counter = bpf_map_lookup_elem(&list_counters, &slot);
	if (list_counter)
		packet_counter_add(list_counter, packet->length);
	if (unlikely(get_control()->log_expires_at))
		log_drop(packet->context, packet->length, verdict.reason, slot, verdict.name);
}
