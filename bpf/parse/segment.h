/*
 * Runs a stream parser over one TCP segment. The bytes are copied through a window, so they may be
 * in the linear data or in fragments.
 */
#pragma once

#include "parse/dns.h"
#include "parse/http.h"
#include "parse/tls.h"

#define WINDOW_SIZE 512
#define STEPS_PER_ITERATION 4

/* The position in a segment, as packet offsets. In BPF it is in a map: see bounded_loop(). */
struct segment_reader {
	u32 position;
	u32 end;
	u32 window_start;
	u32 window_limit; /* a step at or after this position must refill the window */
	u32 event;	  /* enum stream_event */
	u8 window[WINDOW_SIZE + LOOKAHEAD];
};

/* The loop context of segment_parse(). `context` is passed to packet_copy(). */
struct segment_parser {
	void *context;
	struct segment_reader *reader;
	struct stream *stream;
};

/*
 * Returns the protocol of the message that a segment of `size` bytes may start, from `head`, its
 * first eight bytes. For most segments that is STREAM_NONE.
 */
INLINE enum stream_protocol segment_detect_protocol(u64 head, u32 size, bool on_dns_port)
{
	u64 first_byte = head >> 56, present_mask;

	if (likely(!on_dns_port && !tls_is_first_byte(first_byte) &&
		   !http_is_first_byte(first_byte)))
		return STREAM_NONE;
	present_mask = size < 8 ? ~(~0ULL >> 8 * size) : ~0ULL;
	if (tls_may_start_hello(head, present_mask) &&
	    (size > TLS_RECORD_HEADER_SIZE || !on_dns_port))
		return STREAM_TLS;
	if (on_dns_port && dns_may_start_message(head & present_mask))
		return STREAM_DNS;
	return http_may_start_request(head, present_mask) ? STREAM_HTTP : STREAM_NONE;
}

INLINE void stream_init(struct stream *stream, enum stream_protocol protocol)
{
	__builtin_memset(stream, 0, offsetof(struct stream, text));
	stream->protocol = protocol;
	if (protocol == STREAM_TLS)
		tls_init_stream(stream);
	else if (protocol == STREAM_DNS)
		dns_init_stream(stream);
}

/* Prepares `reader` for the packet bytes from `offset` up to, and excluding, `end`. */
INLINE void segment_reader_init(struct segment_reader *reader, u32 offset, u32 end)
{
	reader->position = offset;
	reader->end = end;
	reader->window_limit = 0;
}

/* Refills the window, starting at reader->position. Returns false if the packet is too short. */
INLINE bool segment_fill_window(void *context, struct segment_reader *reader)
{
	reader->window_start = reader->position;
	reader->window_limit = reader->position + WINDOW_SIZE;
	return !packet_copy(
		context, reader->position, reader->window,
		clamp_copy_size(reader->end - reader->position, sizeof(reader->window)));
}

/* Runs one parser step, and sets reader->event. Returns LOOP_CONTINUE or LOOP_BREAK. */
INLINE long segment_parse_step(const struct segment_parser *parser)
{
	struct segment_reader *reader = parser->reader;
	struct stream *stream = parser->stream;
	struct input input = { .size = reader->end - reader->position };
	enum stream_event event;

	if (!input.size)
		return LOOP_BREAK;
	if (reader->position >= reader->window_limit &&
	    !segment_fill_window(parser->context, reader)) {
		reader->event = STREAM_MALFORMED;
		return LOOP_BREAK;
	}
	input.bytes = reader->window + (reader->position - reader->window_start) % WINDOW_SIZE;
	input.word = load_be64(input.bytes);

	if (stream->protocol == STREAM_TLS)
		event = tls_parse_step(stream, &input);
	else if (stream->protocol == STREAM_HTTP)
		event = http_parse_step(stream, &input);
	else
		event = dns_parse_step(stream, &input);
	reader->position += input.consumed;
	reader->event = event;
	return event == STREAM_MORE ? LOOP_CONTINUE : LOOP_BREAK;
}

/* bounded_loop() callback. It runs several steps, since a callback costs as much as a step. */
static inline long segment_parse_steps([[maybe_unused]] u32 index, void *context)
{
#pragma GCC unroll 1
	for (u32 step = 0; step < STEPS_PER_ITERATION; step++)
		if (segment_parse_step(context) == LOOP_BREAK)
			return LOOP_BREAK;
	return LOOP_CONTINUE;
}

/* Parses up to the next event, and returns it. STREAM_MORE means that the segment is exhausted. */
INLINE enum stream_event segment_parse(struct segment_parser *parser)
{
	struct segment_reader *reader = parser->reader;

	reader->event = parser->stream->is_finished ? STREAM_DONE : STREAM_MORE;
	/* A step may consume no input, but three consecutive steps consume at least one byte. */
	if (reader->event == STREAM_MORE)
		bounded_loop(3 * (reader->end - reader->position), segment_parse_steps, parser);
	return reader->event;
}

/* Copies stream->text to `to`: 40 bytes for a short name, the common case, and otherwise 256. */
INLINE void stream_copy_text(const struct stream *stream, u8 *to)
{
#pragma GCC unroll 32
	for (u32 offset = 0; offset < U8_VALUE_COUNT; offset += 8) {
		if (offset == 40 && stream->text_length <= offset)
			break;
		*(unaligned_u64 *)(to + offset) = *(const unaligned_u64 *)(stream->text + offset);
	}
}

/* Converts the stream's text to `name`, after STREAM_NAME. Returns PARSE_OTHER if it is empty. */
INLINE enum parse_result stream_finish_name(const struct stream *stream, struct name *name)
{
	u64 length = stream->text_length;

	stream_copy_text(stream, stream->protocol == STREAM_DNS ? get_wire_name(name) :
								  get_name_text(name));
	if (stream->protocol == STREAM_DNS)
		return dns_split_labels(name, length);
	/* With an empty text, the check below reads the padding, which may contain a stale dot. */
	get_name_text(name)[-1] = 0;
	name->length = length - ((get_name_text(name) - 1)[length] == '.');
	if (name->length > MAX_NAME_TEXT)
		return PARSE_MALFORMED;
	name_split_labels(name);
	return name->length ? PARSE_OK : PARSE_OTHER;
}
