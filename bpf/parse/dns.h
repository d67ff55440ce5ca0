/* The first question of a DNS message (RFC 1035, 4.1), in a datagram or in a stream. */
#pragma once

#include "parse/payload.h"
#include "parse/stream.h"

#define DNS_PORT 53
#define DNS_HEADER_SIZE 12
#define DNS_QUESTIONS_OFFSET 4
#define DNS_MAX_LABEL 63
#define DNS_MAX_NAME 255
#define DNS_TYPE_AND_CLASS_SIZE 4

/*
 * The destination for a name in wire format. Replacing each length byte with a dot converts it in
 * place to the text at get_name_text().
 */
#define get_wire_name(name) (get_name_text(name) - 1)

/*
 * Converts the wire-format name of at most `size` bytes at get_wire_name() to text, and sets its
 * length and labels. Returns PARSE_OTHER for the root name.
 */
INLINE enum parse_result dns_split_labels(struct name *name, u32 size)
{
	u64 offset = 0, labels = 0, label_size;

#pragma GCC unroll 1
	while ((label_size = get_wire_name(name)[(u8)offset])) {
		/* This also rejects compression pointers: the first name has no target for one. */
		if (label_size > DNS_MAX_LABEL || labels == MAX_LABELS)
			return PARSE_MALFORMED;
		get_wire_name(name)[(u8)offset] = '.';
		name->label_starts[labels++] = offset;
		offset += 1 + label_size;
		if (offset >= min(size, DNS_MAX_NAME))
			return PARSE_MALFORMED;
	}
	name->labels = labels;
	name->length = offset - 1;
	return offset ? PARSE_OK : PARSE_OTHER;
}

/* Returns the size of the DNS header plus a question for `name`. */
INLINE u32 dns_get_question_end(const struct name *name)
{
	return DNS_HEADER_SIZE + name->length + 2 + DNS_TYPE_AND_CLASS_SIZE;
}

/*
 * Reads the first question of a UDP `payload` into `name`. Returns PARSE_OTHER if there is none.
 * The DNS header is left in the padding before get_wire_name().
 */
INLINE enum parse_result parse_dns_datagram(const struct packet *packet,
					    const struct payload *payload, struct name *name)
{
	u8 *header = get_wire_name(name) - DNS_HEADER_SIZE;
	u32 size = payload->size;

	if (size < DNS_HEADER_SIZE ||
	    !payload_copy(packet, payload, header, DNS_HEADER_SIZE + DNS_MAX_NAME))
		return PARSE_MALFORMED;
	if (!load_be16(header + DNS_QUESTIONS_OFFSET))
		return PARSE_OTHER;
	if (size <= DNS_HEADER_SIZE + DNS_TYPE_AND_CLASS_SIZE)
		return PARSE_MALFORMED;
	return dns_split_labels(name, size - DNS_HEADER_SIZE - DNS_TYPE_AND_CLASS_SIZE);
}

enum dns_state {
	DNS_COUNTS, /* the length prefix, and the header up to and including QDCOUNT */
	DNS_NAME,
};

/*
 * Returns whether the eight bytes `head` may start a DNS message in a TCP stream. A real QDCOUNT is
 * below 256; the check keeps the middle of a long message from being parsed as a start.
 */
INLINE bool dns_may_start_message(u64 head)
{
	return !(head & 0xff00);
}

INLINE void dns_init_stream(struct stream *stream)
{
	stream->state = DNS_COUNTS;
	stream->field_size = 8;
}

/* Skips the rest of the current message, and returns `event`. */
INLINE enum stream_event dns_skip_message(struct stream *stream, enum stream_event event)
{
	stream->skip = stream->message_remaining;
	dns_init_stream(stream);
	return event;
}

/* Handles the DNS_COUNTS field, whose eight bytes are `counts`. */
INLINE enum stream_event dns_read_counts(struct stream *stream, u64 counts)
{
	constexpr u32 consumed_header_size = DNS_QUESTIONS_OFFSET + 2;
	u16 length = counts >> 48, questions = counts;

	if (length < DNS_HEADER_SIZE || !dns_may_start_message(counts))
		return STREAM_MALFORMED;
	stream->message_remaining = length - consumed_header_size;
	stream->text_length = 0;
	if (!questions)
		return dns_skip_message(stream, STREAM_MORE);
	return expect_field(stream, DNS_HEADER_SIZE - consumed_header_size, DNS_NAME, 0);
}

/*
 * Consumes up to eight bytes of the name. stream->text_remaining bytes precede the next length
 * byte.
 */
INLINE enum stream_event dns_read_name(struct stream *stream, struct input *input)
{
	u64 count = min(input->size, 8), offset = stream->text_remaining, label_size = 1;

#pragma GCC unroll 4
	for (u32 label = 0; label < 4; label++) {
		if (offset >= count || !label_size)
			break;
		label_size = (u8)(input->word >> (56 - 8 * offset));
		if (label_size > DNS_MAX_LABEL)
			return STREAM_MALFORMED;
		offset += 1 + label_size;
	}
	count = min(count, offset);
	if (stream->text_length + count > DNS_MAX_NAME ||
	    count + DNS_TYPE_AND_CLASS_SIZE > stream->message_remaining)
		return STREAM_MALFORMED;
	text_append(stream, input->word, count);
	stream->text_remaining = offset - count;
	stream->message_remaining -= count;
	input->consumed = count;
	return label_size ? STREAM_MORE : dns_skip_message(stream, STREAM_NAME);
}

/* Runs one step of the parser, and sets input->consumed. */
INLINE enum stream_event dns_parse_step(struct stream *stream, struct input *input)
{
	enum stream_event event = STREAM_MORE;

	if (!stream->skip && stream->state == DNS_NAME)
		return dns_read_name(stream, input);
	if (expected_field_fill(stream, input))
		event = dns_read_counts(stream, field_finish(&stream->field));
	consume_skipped_bytes(stream, input);
	return event;
}
