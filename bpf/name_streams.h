/*
 * Name matching in a TCP segment, which may start a message, continue one, or be a retransmission.
 *
 * Permanently dropping one byte is enough to end a connection. A blocked flow stores the name
 * itself, so each retransmission is classified by the rules that are active at that time.
 */
#pragma once

#include "name_match.h"

/* The kind of stored flow from which the parsing of a segment resumes. */
enum resumed_flow {
	RESUMED_PARSING = FLOW_PARSING,
	RESUMED_BLOCKED = FLOW_BLOCKED,
	RESUMED_NONE,
};

/*
 * Copies the connection's flow of enum flow_kind `kind` to scratch->flow, if the segment contains
 * the byte that the flow expects. Returns whether it did.
 */
__noinline int resume_flow(u32 kind)
{
	struct name_scratch *scratch = get_name_scratch();
	const struct flow *flow = scratch ? flow_find(scratch->flow_id | kind) : nullptr;

	if (!flow || flow->next_sequence - (kind == FLOW_BLOCKED) - scratch->payload.sequence >=
			     scratch->payload.size)
		return false;
	/* The segment contains all that the flow has parsed, so parse it from its start. */
	if (flow->start_sequence == scratch->payload.sequence)
		return false;
	return flow_copy(&scratch->flow, flow, scratch->flow_id | kind);
}

/* Parses the segment up to the end of the next name. Returns an enum stream_event. */
__noinline int parse_next_name(hook_context *context)
{
	struct name_scratch *scratch = get_name_scratch();

	if (!scratch)
		return STREAM_DONE;
	return segment_parse(
		&(struct segment_parser){ context, &scratch->reader, &scratch->flow.stream });
}

/* Copies the stream's text to scratch->query.name. Returns whether it is a valid name. */
__noinline int extract_stream_name(void)
{
	struct name_scratch *scratch = get_name_scratch();
	enum parse_result result;

	if (!scratch)
		return false;
	result = stream_finish_name(&scratch->flow.stream, &scratch->query.name);
	if (result == PARSE_MALFORMED)
		count_packet(MALFORMED, scratch->length);
	return result == PARSE_OK;
}

/* bounded_loop() callback: stops at a blocked name, or when the segment has no more names. */
static long classify_next_name([[maybe_unused]] u32 index, void *context)
{
	u32 is_blocked;

	if (parse_next_name(*(hook_context **)context) != STREAM_NAME)
		return LOOP_BREAK;
	is_blocked = extract_stream_name() && is_scratch_name_blocked();
	barrier_var(is_blocked);
	return is_blocked ? LOOP_BREAK : LOOP_CONTINUE;
}

/* Returns the FLOW_PARSING flow that has already parsed the segment's first byte, or nullptr. */
INLINE const struct flow *find_overlapping_flow(const struct name_scratch *scratch)
{
	const struct flow *flow = flow_find(scratch->flow_id);

	return flow && scratch->payload.sequence - flow->start_sequence <
				       flow->next_sequence - flow->start_sequence ?
		       flow :
		       nullptr;
}

/* Returns whether the stored flow is at or past scratch->flow, as after a retransmission. */
INLINE bool is_already_parsed(const struct name_scratch *scratch)
{
	const struct flow *flow = find_overlapping_flow(scratch);

	return flow && scratch->flow.next_sequence - flow->start_sequence <=
			       flow->next_sequence - flow->start_sequence;
}

/*
 * Returns whether to parse the segment as the start of a stream. Almost any part of a DNS message
 * looks like the start of one, so DNS also checks for an overlapping flow.
 */
INLINE bool is_stream_start(const struct name_scratch *scratch)
{
	const struct flow *flow =
		scratch->detected_protocol == STREAM_DNS ? find_overlapping_flow(scratch) : nullptr;

	return scratch->detected_protocol &&
	       (!flow || flow->start_sequence == scratch->payload.sequence);
}

/*
 * Returns whether later segments need scratch->flow. Once a DNS message has spanned segments, its
 * flow is kept, so that retransmissions of the parts are recognised.
 */
INLINE bool should_store_flow(const struct name_scratch *scratch, enum resumed_flow resumed)
{
	const struct stream *stream = &scratch->flow.stream;

	if (scratch->reader.event != STREAM_MORE)
		return false;
	if (resumed == RESUMED_NONE)
		return !stream_is_between_messages(stream) && !is_already_parsed(scratch);
	return !stream_is_between_messages(stream) || stream->protocol == STREAM_DNS;
}

/*
 * Returns whether `flow` becomes the connection's blocked flow. There is only one, and it must be
 * for the first blocked name, which stalls all later data.
 */
INLINE bool should_store_blocked_flow(const struct flow *flow, enum resumed_flow resumed)
{
	const struct flow *blocked_flow = flow_find(flow->id);

	if (!blocked_flow || resumed == RESUMED_BLOCKED)
		return true;
	/* A segment that resumed no flow can be parsed again from its start. */
	return resumed == RESUMED_PARSING &&
	       (s32)(flow->next_sequence - blocked_flow->next_sequence) <= 0;
}

/* Stores or deletes flows after a segment. `resumed` is an enum resumed_flow. Returns 0. */
__noinline int update_flow(u32 resumed)
{
	struct name_scratch *scratch = get_name_scratch();
	struct flow *flow;
	bool should_store;

	if (!scratch)
		return 0;
	flow = &scratch->flow;
	flow->next_sequence =
		scratch->payload.sequence + (scratch->reader.position - scratch->payload.offset);
	if (scratch->match >= 0) {
		flow->id = scratch->flow_id | FLOW_BLOCKED;
		/* Otherwise a FLOW_PARSING flow keeps its position, and finds this name again. */
		if (!should_store_blocked_flow(flow, resumed))
			return 0;
		should_store = true;
	} else {
		flow->id = scratch->flow_id;
		should_store = should_store_flow(scratch, resumed);
	}
	if (resumed != RESUMED_NONE && !(should_store && flow->id == (scratch->flow_id | resumed)))
		flow_delete(scratch->flow_id | resumed);
	if (should_store)
		flow_store(flow, scratch->length);
	return 0;
}

/* Loads the flow that the segment continues, and returns its kind. A SYN deletes both flows. */
INLINE enum resumed_flow resume_any_flow(const struct name_scratch *scratch)
{
	if (!flow_may_exist(scratch->flow_id))
		return RESUMED_NONE;
	if (scratch->payload.is_syn) {
		flow_delete(scratch->flow_id | FLOW_PARSING);
		flow_delete(scratch->flow_id | FLOW_BLOCKED);
		return RESUMED_NONE;
	}
	/* FLOW_BLOCKED first: the FLOW_PARSING flow may be past the blocked byte. */
	if (resume_flow(FLOW_BLOCKED))
		return RESUMED_BLOCKED;
	return resume_flow(FLOW_PARSING) ? RESUMED_PARSING : RESUMED_NONE;
}

INLINE enum counter get_drop_reason(enum stream_protocol protocol)
{
	if (protocol == STREAM_DNS)
		return DROPPED_DNS;
	return protocol == STREAM_TLS ? DROPPED_TLS : DROPPED_HTTP;
}

/*
 * Parses the segment from the state in scratch->flow, and updates the flow table. Returns whether
 * the segment completes a blocked name.
 */
INLINE bool has_blocked_name(hook_context *context, struct name_scratch *scratch,
			     enum resumed_flow resumed)
{
	const struct payload *payload = &scratch->payload;

	segment_reader_init(&scratch->reader,
			    payload->offset + (scratch->flow.next_sequence - payload->sequence),
			    payload->offset + payload->size);
	scratch->match = MATCH_NONE;
	if (resumed != RESUMED_BLOCKED || !extract_stream_name() || !is_scratch_name_blocked())
		bounded_loop(payload->size + 1, classify_next_name, &context);
	if (scratch->match < 0 && scratch->reader.event == STREAM_MALFORMED)
		count_packet(MALFORMED, scratch->length);
	update_flow(resumed);
	return scratch->match >= 0;
}

/* Returns the verdict, as an enum counter, for the segment that name_scratch describes. */
__noinline int classify_segment(hook_context *context)
{
	struct name_scratch *scratch = get_name_scratch();
	enum resumed_flow resumed;

	if (!scratch)
		return PASSED;
	resumed = resume_any_flow(scratch);
	if (resumed != RESUMED_NONE && has_blocked_name(context, scratch, resumed))
		return get_drop_reason(scratch->flow.stream.protocol);

	/* Also after a resumed flow, which may have started in a body that resembled a message. */
	if (!is_stream_start(scratch))
		return PASSED;
	scratch->flow.start_sequence = scratch->flow.next_sequence = scratch->payload.sequence;
	stream_init(&scratch->flow.stream, scratch->detected_protocol);
	if (has_blocked_name(context, scratch, RESUMED_NONE))
		return get_drop_reason(scratch->flow.stream.protocol);
	return PASSED;
}
