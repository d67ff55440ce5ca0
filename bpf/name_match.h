/* Matches one complete name against the lists and the live entries, for any protocol. */
#pragma once

#include "flow.h"
#include "live.h"
#include "parse/payload.h"
#include "parse/segment.h"
#include "shared/name_lookup.h"

/* Per-CPU state that the stages of name classification pass to each other. */
struct name_scratch {
	u32 length; /* of the packet */
	struct link link;
	struct payload payload;
	s32 match; /* result for the last name that was confirmed */

	u64 flow_id;
	u32 detected_protocol; /* the enum stream_protocol that the segment may start */
	struct name_query query;
	struct flow flow;
	struct segment_reader reader;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct name_scratch);
} name_scratch SEC(".maps");

/* Returns nullptr if the program matches no names, so the verifier removes the dependent code. */
INLINE struct name_scratch *get_name_scratch(void)
{
	return get_settings()->reads_names ? bpf_map_lookup_elem(&name_scratch, &(u32){ 0 }) :
					     nullptr;
}

/* Computes the hashes of the name in name_scratch. Returns whether a list may block it. */
__noinline int prefilter_scratch_name(void)
{
	struct name_scratch *scratch = get_name_scratch();

	return scratch && prefilter_name(&get_settings()->tables, &scratch->query);
}

/*
 * Sets scratch->match from the static tables, and returns whether it is a drop. With
 * `has_live_names`, allow rules are checked for an unlisted name too, since they override live
 * bans.
 */
__noinline int confirm_scratch_name(u32 has_live_names)
{
	const struct tables *tables = &get_settings()->tables;
	struct name_scratch *scratch = get_name_scratch();

	if (!scratch)
		return false;
	scratch->match = match_prefiltered_name(tables, &scratch->query);
	if (unlikely(scratch->match == MATCH_FALSE_POSITIVE))
		count_packet(OVERRULED_NAME, scratch->length);
	if (scratch->match >= 0 || has_live_names)
		scratch->match = apply_name_overrides(tables, &scratch->query, scratch->match);
	return scratch->match >= 0;
}

/* Merges the live entries into scratch->match, and returns whether it is a drop. */
__noinline int apply_live_name_entries(void)
{
	struct name_scratch *scratch = get_name_scratch();
	int live_match;

	if (!scratch || scratch->match == MATCH_ALLOWED)
		return false;
	live_match = live_match_name(&scratch->query.name);
	scratch->match = merge_live_match(scratch->match, live_match);
	return scratch->match >= 0;
}

/*
 * Returns whether the name in name_scratch is blocked; if so, scratch->match is its match. The
 * stages are called in sequence, not nested, so that their stack frames do not accumulate.
 */
INLINE bool is_scratch_name_blocked(void)
{
	bool has_live_names = has_live_entries(LIVE_NAMES), is_listed;

	if (!prefilter_scratch_name() && !has_live_names)
		return false;
	is_listed = confirm_scratch_name(has_live_names);
	return has_live_names ? apply_live_name_entries() : is_listed;
}
