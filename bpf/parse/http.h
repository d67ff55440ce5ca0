/* The hosts in an HTTP/1 request (RFC 9112): in the request target and in the Host header. */
#pragma once

#include "parse/stream.h"

#define HTTP_MAX_METHOD 24
/* The limit on "@" in the target plus Host headers. A valid request has at most one of each. */
#define HTTP_MAX_HOST_FIELDS 3

/* Tokens, encoded like field.value. */
#define HTTP_GET 0x474554		     /* "GET" */
#define HTTP_HEAD 0x48454144		     /* "HEAD" */
#define HTTP_CONNECT 0x434f4e4e454354	     /* "CONNECT" */
#define HTTP_TWO_SLASHES 0x2f2f		     /* "//" */
#define HTTP_VERSION_PREFIX 0x485454502f312e /* "HTTP/1." */
#define HTTP_HOST_COLON 0x686f73743a	     /* "host:" */

enum http_state {
	HTTP_METHOD,
	HTTP_SCHEME,
	HTTP_SLASHES,
	HTTP_TARGET_HOST,
	HTTP_TARGET_PORT,
	HTTP_PATH,
	HTTP_VERSION,
	HTTP_LINE_END,
	HTTP_HEADER_NAME,
	HTTP_HOST_SPACE,
	HTTP_HOST,
};

#define invert_marks(marks) ((marks) ^ EACH_BYTE(0x80))

/* Returns whether a request may start with `byte`. */
INLINE bool http_is_first_byte(u8 byte)
{
	return byte >= 'A' && byte <= 'Z';
}

/*
 * Returns whether `head` starts like a method, with three capital letters. `present_mask` selects
 * the bytes of `head` that the segment has.
 */
INLINE bool http_may_start_request(u64 head, u64 present_mask)
{
	return !(invert_marks(mark_range(head, 'A', 'Z')) & 0xffffff0000000000 & present_mask);
}

/* The bytes of input->word that precede the first marked byte, the delimiter. */
struct run {
	u32 size;
	bool has_delimiter;
	u8 delimiter; /* valid if has_delimiter */
};

/* Consumes the bytes before the first one that is marked in `marks`, and describes them. */
INLINE struct run consume_run(struct input *input, u64 marks)
{
	u32 size = count_bytes_before_mark(marks), available = min(input->size, 8);

	input->consumed = min(size, available);
	return (struct run){ input->consumed, size < available,
			     input->word >> (56 - 8 * size) % 64 };
}

/* Enters `state` with an empty field. Returns STREAM_MORE. */
INLINE enum stream_event http_set_state(struct stream *stream, enum http_state state)
{
	stream->state = state;
	field_finish(&stream->field);
	return STREAM_MORE;
}

/* Consumes the delimiter after a run, and enters `state`. Returns STREAM_MORE. */
INLINE enum stream_event http_consume_delimiter(struct stream *stream, struct input *input,
						enum http_state state)
{
	input->consumed++;
	return http_set_state(stream, state);
}

/* Clears the text and enters `state`. Returns STREAM_MALFORMED past HTTP_MAX_HOST_FIELDS. */
INLINE enum stream_event http_begin_name(struct stream *stream, enum http_state state)
{
	stream->text_length = 0;
	return ++stream->host_field_count > HTTP_MAX_HOST_FIELDS ? STREAM_MALFORMED :
								   http_set_state(stream, state);
}

/* Reads the method and its space. Returns STREAM_DONE if the bytes are not a method. */
INLINE enum stream_event http_read_method(struct stream *stream, struct input *input)
{
	u64 letters = mark_range(input->word, 'A', 'Z') | mark_equal(input->word, '-');
	struct run run = consume_run(input, invert_marks(letters));
	u64 method;

	field_consume(&stream->field, input, run.size);
	if (stream->field.size > HTTP_MAX_METHOD)
		return STREAM_DONE;
	if (!run.has_delimiter)
		return STREAM_MORE;
	if (run.delimiter != ' ' || !stream->field.size)
		return STREAM_DONE;
	method = stream->field.value;
	stream->has_body = method != HTTP_GET && method != HTTP_HEAD;
	stream->text_length = 0;
	stream->host_field_count = 0;
	return http_consume_delimiter(stream, input,
				      method == HTTP_CONNECT ? HTTP_TARGET_HOST : HTTP_SCHEME);
}

/* Reads the start of the request target: a scheme and its colon, or the "/" or "*" of a path. */
INLINE enum stream_event http_read_scheme(struct stream *stream, struct input *input)
{
	u64 letters = mark_range(to_lower_case(input->word), 'a', 'z');
	struct run run = consume_run(input, invert_marks(letters));

	stream->field.size += run.size;
	if (!run.has_delimiter)
		return STREAM_MORE;
	if (stream->field.size)
		return run.delimiter == ':' ? http_consume_delimiter(stream, input, HTTP_SLASHES) :
					      STREAM_DONE;
	return run.delimiter == '/' || run.delimiter == '*' ? http_set_state(stream, HTTP_PATH) :
							      STREAM_DONE;
}

/* Reads `size` bytes, and enters `next` if they equal `word`. Otherwise returns STREAM_DONE. */
INLINE enum stream_event http_read_word(struct stream *stream, struct input *input, u64 word,
					u32 size, enum http_state next)
{
	if (!field_fill(&stream->field, input, size))
		return STREAM_MORE;
	return stream->field.value == word ? http_set_state(stream, next) : STREAM_DONE;
}

/* Only the version proves that this is a request, so the target's host is reported here. */
INLINE enum stream_event http_read_version(struct stream *stream, struct input *input)
{
	enum stream_event event =
		http_read_word(stream, input, HTTP_VERSION_PREFIX, 7, HTTP_LINE_END);

	return stream->state == HTTP_LINE_END && stream->text_length ? STREAM_NAME : event;
}

/* Reads the target's host and port. If an "@" follows, they were a user name and a password. */
INLINE enum stream_event http_read_authority(struct stream *stream, struct input *input)
{
	u64 word = input->word;
	u64 delimiters = mark_range(word, 0, ' ') | mark_equal(word, '#') | mark_equal(word, '/') |
			 mark_range(word, '?', '@');
	struct run run = consume_run(input, stream->state == HTTP_TARGET_HOST ?
						    delimiters | mark_equal(word, ':') :
						    delimiters);

	if (stream->state == HTTP_TARGET_HOST)
		text_append(stream, word, run.size);
	if (!run.has_delimiter)
		return STREAM_MORE;
	if (run.delimiter == ':')
		return http_consume_delimiter(stream, input, HTTP_TARGET_PORT);
	if (run.delimiter != '@')
		return http_set_state(stream, HTTP_PATH);
	input->consumed++;
	return http_begin_name(stream, HTTP_TARGET_HOST);
}

/* Skips the rest of the request target. Returns STREAM_DONE if no version follows on its line. */
INLINE enum stream_event http_read_path(struct stream *stream, struct input *input)
{
	struct run run =
		consume_run(input, mark_equal(input->word, ' ') | mark_equal(input->word, '\n'));

	if (!run.has_delimiter)
		return STREAM_MORE;
	return run.delimiter == ' ' ? http_consume_delimiter(stream, input, HTTP_VERSION) :
				      STREAM_DONE;
}

/* Skips to the next line. Most request bytes pass through here, so a step scans several words. */
INLINE enum stream_event http_find_line_end(struct stream *stream, struct input *input)
{
	u32 offset = 0;
	u64 marks = 0;

#pragma GCC unroll 4
	for (; offset < LOOKAHEAD; offset += 8) {
		marks = mark_equal(load_be64(input->bytes + offset), '\n');
		if (marks)
			break;
	}
	if (marks)
		offset += count_bytes_before_mark(marks);
	input->consumed = min(offset, input->size);
	return marks && offset < input->size ?
		       http_consume_delimiter(stream, input, HTTP_HEADER_NAME) :
		       STREAM_MORE;
}

/* Reads the start of a line, and recognises "Host:" in any case, and the empty line. */
INLINE enum stream_event http_read_header_name(struct stream *stream, struct input *input)
{
	constexpr u32 name_size = sizeof("host:") - 1;
	struct run run = consume_run(input, mark_equal(input->word, '\n'));
	struct field *field = &stream->field;

	field_consume(field, input, min(run.size, name_size - field->size));
	if (field->size == name_size) {
		if (to_lower_case(field->value) == HTTP_HOST_COLON)
			return http_begin_name(stream, HTTP_HOST_SPACE);
		return http_set_state(stream, HTTP_LINE_END);
	}
	if (!run.has_delimiter)
		return STREAM_MORE;
	if (field->size > 1 || (field->size && field->value != '\r'))
		return http_consume_delimiter(stream, input, HTTP_HEADER_NAME);
	/* End of the headers. A body can contain anything, so parsing stops at one. */
	return stream->has_body ? STREAM_DONE : http_consume_delimiter(stream, input, HTTP_METHOD);
}

INLINE enum stream_event http_skip_space(struct stream *stream, struct input *input)
{
	u64 spaces = mark_equal(input->word, ' ') | mark_equal(input->word, '\t');

	return consume_run(input, invert_marks(spaces)).has_delimiter ?
		       http_set_state(stream, HTTP_HOST) :
		       STREAM_MORE;
}

/* Reads the value of the Host header up to its port. Returns STREAM_NAME once it is complete. */
INLINE enum stream_event http_read_host(struct stream *stream, struct input *input)
{
	u64 word = input->word;
	struct run run = consume_run(input, mark_range(word, 0, ' ') | mark_equal(word, ':'));

	text_append(stream, word, run.size);
	if (!run.has_delimiter)
		return STREAM_MORE;
	http_consume_delimiter(stream, input,
			       run.delimiter == '\n' ? HTTP_HEADER_NAME : HTTP_LINE_END);
	return STREAM_NAME;
}

/* Runs one step of the parser, and sets input->consumed. */
INLINE enum stream_event http_parse_step(struct stream *stream, struct input *input)
{
	switch (stream->state) {
	case HTTP_METHOD:
		return http_read_method(stream, input);
	case HTTP_SCHEME:
		return http_read_scheme(stream, input);
	case HTTP_SLASHES:
		return http_read_word(stream, input, HTTP_TWO_SLASHES, 2, HTTP_TARGET_HOST);
	case HTTP_TARGET_HOST:
	case HTTP_TARGET_PORT:
		return http_read_authority(stream, input);
	case HTTP_PATH:
		return http_read_path(stream, input);
	case HTTP_VERSION:
		return http_read_version(stream, input);
	case HTTP_LINE_END:
		return http_find_line_end(stream, input);
	case HTTP_HEADER_NAME:
		return http_read_header_name(stream, input);
	case HTTP_HOST_SPACE:
		return http_skip_space(stream, input);
	default:
		return http_read_host(stream, input);
	}
}
