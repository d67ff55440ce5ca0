/*
 * Common code of the TCP stream parsers. Each parser is a state machine that consumes a few bytes
 * per step, so a message may be split at any byte. struct stream is the only state that persists
 * between segments.
 */
#pragma once

#include "shared/name.h"

/* The number of bytes that a step may read. Those past the end of the segment are stale. */
#define LOOKAHEAD 32

enum stream_protocol {
	STREAM_NONE,
	STREAM_DNS,
	STREAM_TLS,
	STREAM_HTTP,
};

enum stream_event {
	STREAM_MORE, /* more input is needed */
	STREAM_NAME, /* the last consumed byte completed a name; more may follow */
	STREAM_DONE, /* no name will follow */
	STREAM_MALFORMED,
};

/* Accumulates a big-endian integer or a short token that may span segments. */
struct field {
	u64 value; /* the last eight bytes received */
	u32 size;
};

struct stream {
	struct field field;
	struct field record_header; /* TLS */
	u32 skip;		    /* bytes to skip before the next field */
	u32 message_remaining;	    /* message bytes after that field */
	u16 record_remaining;	    /* TLS */
	u8 field_size;
	u8 text_remaining; /* missing bytes of a name or label of known length */
	u8 text_length;
	u8 protocol;
	u8 state;	     /* 0 between two messages */
	bool has_body;	     /* HTTP */
	u8 host_field_count; /* HTTP: see HTTP_MAX_HOST_FIELDS */
	bool is_finished;
	/* The bytes of the name received so far, unmodified. It is written in full words. */
	alignas(8) u8 text[U8_VALUE_COUNT + 8];
};

/* The input of one parser step. */
struct input {
	const u8 *bytes;
	u64 word;     /* the first eight bytes, big-endian */
	u32 size;     /* bytes available; never 0 */
	u32 consumed; /* set by the step */
};

/* Returns the first `count` (0 to 8) bytes of `word` as an integer. */
INLINE u64 get_leading_bytes(u64 word, u32 count)
{
	return word >> (32 - 4 * count) >> (32 - 4 * count);
}

/* Appends the first `count` (0 to 8) bytes of `input` to `field`. */
INLINE void field_consume(struct field *field, struct input *input, u32 count)
{
	field->value =
		field->value << 4 * count << 4 * count | get_leading_bytes(input->word, count);
	field->size += count;
	input->consumed = count;
}

/* Consumes input until `field` has `size` (at most 8) bytes. Returns whether it is complete. */
INLINE bool field_fill(struct field *field, struct input *input, u32 size)
{
	field_consume(field, input, min(size - field->size, input->size));
	return field->size == size;
}

/* Returns the value of `field`, and resets the field. */
INLINE u64 field_finish(struct field *field)
{
	u64 value = field->value;

	*field = (struct field){};
	return value;
}

/* Appends the first `count` bytes of `word` to stream->text. The length saturates at 255. */
INLINE void text_append(struct stream *stream, u64 word, u32 count)
{
	store_be64(stream->text + stream->text_length, word);
	stream->text_length = min(stream->text_length + count, 255);
}

/*
 * For binary protocols: skip `skip` bytes, then read a field of `size` bytes in `state`. Returns
 * STREAM_MORE, or STREAM_MALFORMED if that exceeds the message.
 */
INLINE enum stream_event expect_field(struct stream *stream, u32 skip, u8 state, u32 size)
{
	if (skip + size > stream->message_remaining)
		return STREAM_MALFORMED;
	stream->message_remaining -= skip + size;
	stream->skip = skip;
	stream->state = state;
	stream->field_size = size;
	return STREAM_MORE;
}

/* Consumes input for the field that expect_field() set up. Returns whether it is complete. */
INLINE bool expected_field_fill(struct stream *stream, struct input *input)
{
	return !stream->skip && field_fill(&stream->field, input, stream->field_size);
}

/* Consumes as many of the stream->skip bytes as the rest of `input` has. */
INLINE void consume_skipped_bytes(struct stream *stream, struct input *input)
{
	u32 count = min(stream->skip, input->size - input->consumed);

	stream->skip -= count;
	input->consumed += count;
}

INLINE bool stream_is_between_messages(const struct stream *stream)
{
	return !stream->state && !stream->field.size && !stream->skip;
}
