/* The server name of a ClientHello (RFC 8446, 4.1.2 and RFC 6066, 3), in any number of records. */
#pragma once

#include "parse/stream.h"

#define TLS_RECORD_HEADER_SIZE 5
#define TLS_HANDSHAKE_RECORD 0x1603 /* content type and major version */
#define TLS_CIPHER_SPEC_HEADER 0x1403030001ULL
#define TLS_CLIENT_HELLO 1
#define TLS_MAX_HELLO 0x2ffff /* exceeds the maximum total size of its vectors */
#define TLS_VERSION_AND_RANDOM_SIZE 34
#define TLS_SERVER_NAME_EXTENSION 0
#define TLS_HOST_NAME 0

/* Each state is named after the field that it reads. */
enum tls_state {
	TLS_HANDSHAKE_HEADER = 1,
	TLS_SESSION_LENGTH,
	TLS_CIPHERS_LENGTH,
	TLS_COMPRESSION_LENGTH,
	TLS_EXTENSIONS_LENGTH,
	TLS_EXTENSION_HEADER,
	TLS_NAME_HEADER,
	TLS_NAME,
	TLS_CIPHER_SPEC,
};

/* Returns whether a handshake or ChangeCipherSpec record may start with `byte`. */
INLINE bool tls_is_first_byte(u8 byte)
{
	return byte == TLS_HANDSHAKE_RECORD >> 8 || byte == TLS_CIPHER_SPEC_HEADER >> 32;
}

/*
 * Returns whether the eight bytes `head` may start a ClientHello. `present_mask` selects the bytes
 * of `head` that the segment has.
 */
INLINE bool tls_may_start_hello(u64 head, u64 present_mask)
{
	constexpr u64 hello = (u64)TLS_HANDSHAKE_RECORD << 48 | TLS_CLIENT_HELLO << 16;
	/* After a HelloRetryRequest, a dummy ChangeCipherSpec comes first (RFC 8446, D.4). */
	constexpr u64 retry = TLS_CIPHER_SPEC_HEADER << 24 | 1 << 16 | TLS_HANDSHAKE_RECORD;

	return !((head ^ hello) & 0xffff000000ff0000 & present_mask) ||
	       (head & present_mask) == retry;
}

INLINE void tls_init_stream(struct stream *stream)
{
	stream->state = TLS_HANDSHAKE_HEADER;
	stream->field_size = 4;
}

/* Like expect_field(), but returns STREAM_DONE if the ClientHello ends before the field. */
INLINE enum stream_event tls_expect_optional(struct stream *stream, u32 skip, u8 state, u32 size)
{
	return skip == stream->message_remaining ? STREAM_DONE :
						   expect_field(stream, skip, state, size);
}

/* Limits parsing to the next `length` bytes. Returns false if the message has fewer. */
INLINE bool tls_limit_length(struct stream *stream, u32 length)
{
	bool fits = length <= stream->message_remaining;

	stream->message_remaining = length;
	return fits;
}

/* Enters the extension of `length` bytes if its `type` is server_name, and otherwise skips it. */
INLINE enum stream_event tls_read_extension_header(struct stream *stream, u16 type, u16 length)
{
	if (type != TLS_SERVER_NAME_EXTENSION)
		return tls_expect_optional(stream, length, TLS_EXTENSION_HEADER, 4);
	if (!tls_limit_length(stream, length))
		return STREAM_MALFORMED;
	return expect_field(stream, 0, TLS_NAME_HEADER, 5);
}

/* Expects the next bytes, at most eight, of a name that has `remaining` bytes left. */
INLINE enum stream_event tls_expect_name(struct stream *stream, u32 remaining)
{
	u32 size = min(remaining, 8);

	stream->text_remaining = remaining - size;
	return expect_field(stream, 0, TLS_NAME, size);
}

/*
 * Handles the header of the only entry in the server name list. The list's own length is redundant
 * and is ignored, so a wrong value cannot hide a name.
 */
INLINE enum stream_event tls_read_name_header(struct stream *stream, u8 type, u16 length)
{
	if (type != TLS_HOST_NAME || !length || length > MAX_NAME_TEXT + 1 ||
	    length > stream->message_remaining)
		return STREAM_MALFORMED;
	return tls_expect_name(stream, length);
}

/* Handles `value`, the completed field of the current state, and sets up the next field. */
INLINE enum stream_event tls_read_field(struct stream *stream, u64 value)
{
	switch (stream->state) {
	case TLS_CIPHER_SPEC:
		tls_init_stream(stream);
		return STREAM_MORE;
	case TLS_HANDSHAKE_HEADER:
		if (value - (TLS_CLIENT_HELLO << 24) > TLS_MAX_HELLO)
			return STREAM_DONE;
		stream->message_remaining = value & 0xffffff;
		return expect_field(stream, TLS_VERSION_AND_RANDOM_SIZE, TLS_SESSION_LENGTH, 1);
	case TLS_SESSION_LENGTH:
		return expect_field(stream, value, TLS_CIPHERS_LENGTH, 2);
	case TLS_CIPHERS_LENGTH:
		return expect_field(stream, value, TLS_COMPRESSION_LENGTH, 1);
	case TLS_COMPRESSION_LENGTH:
		return tls_expect_optional(stream, value, TLS_EXTENSIONS_LENGTH, 2);
	case TLS_EXTENSIONS_LENGTH:
		if (!tls_limit_length(stream, value))
			return STREAM_MALFORMED;
		return tls_expect_optional(stream, 0, TLS_EXTENSION_HEADER, 4);
	case TLS_EXTENSION_HEADER:
		return tls_read_extension_header(stream, value >> 16, value);
	case TLS_NAME_HEADER:
		return tls_read_name_header(stream, value >> 16, value);
	default:
		text_append(stream, value << (-8U * stream->field_size % 64), stream->field_size);
		if (stream->text_remaining)
			return tls_expect_name(stream, stream->text_remaining);
		stream->is_finished = true;
		return STREAM_NAME;
	}
}

/* Consumes input for a record header. A complete one sets stream->record_remaining. */
INLINE enum stream_event tls_read_record_header(struct stream *stream, struct input *input)
{
	u64 header;

	if (!field_fill(&stream->record_header, input, TLS_RECORD_HEADER_SIZE))
		return STREAM_MORE;
	header = field_finish(&stream->record_header);
	stream->record_remaining = header;
	if (header == TLS_CIPHER_SPEC_HEADER && stream->state == TLS_HANDSHAKE_HEADER &&
	    !stream->field.size) {
		stream->state = TLS_CIPHER_SPEC;
		stream->field_size = 1;
		return STREAM_MORE;
	}
	return header >> 24 == TLS_HANDSHAKE_RECORD && stream->record_remaining ? STREAM_MORE :
										  STREAM_MALFORMED;
}

/* Runs one step of the parser, and sets input->consumed. */
INLINE enum stream_event tls_parse_step(struct stream *stream, struct input *input)
{
	enum stream_event event = STREAM_MORE;

	if (!stream->record_remaining)
		return tls_read_record_header(stream, input);
	input->size = min(input->size, stream->record_remaining);
	if (expected_field_fill(stream, input))
		event = tls_read_field(stream, field_finish(&stream->field));
	consume_skipped_bytes(stream, input);
	stream->record_remaining -= input->consumed;
	return event;
}
