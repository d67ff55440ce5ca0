/*
 * Fuzzes the packet parsers, compiled for the host. The input is parsed as a frame, and also as a
 * TCP stream, which must yield the same names for every segment size.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "parse/ip.h"
#include "parse/link_control.h"
#include "parse/payload.h"
#include "parse/segment.h"
#include "parse/too_big.h"

struct bytes {
	const u8 *data;
	size_t size;
};

/* The result of parsing a stream. */
struct stream_result {
	u64 names_hash; /* over each name and its end offset */
	enum stream_event event;
};

static const struct hash_key key = { 1, 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9 };

INLINE long packet_copy(void *context, u32 offset, void *to, u32 size)
{
	const struct bytes *bytes = context;

	assert(size);
	if (offset > bytes->size || size > bytes->size - offset)
		return -1;
	memcpy(to, bytes->data + offset, size);
	return 0;
}

/* Asserts that `name` is well formed, and returns its hash. */
static u64 check_name(struct name *name)
{
	assert(name->length && name->length <= MAX_NAME_TEXT && name->labels);
	assert(name->label_starts[0] == 0);
	for (u32 label = 1; label < name->labels; label++)
		assert(get_name_text(name)[name->label_starts[label] - 1] == '.');
	name_compute_hashes(name, &key);
	return name_get_suffix(name, &key, (struct name_shape){ name->labels, SCOPE_SELF }).hash;
}

static struct stream_result parse_in_segments(struct bytes bytes, enum stream_protocol protocol,
					      u32 segment_size)
{
	struct stream_result result = { 0, STREAM_MORE };
	struct segment_reader reader;
	struct stream stream;
	struct name name;

	/* As in the per-CPU scratch map, the state starts with stale bytes. */
	memset(&reader, segment_size, sizeof(reader));
	memset(&stream, segment_size, sizeof(stream));
	memset(&name, segment_size, sizeof(name));
	stream_init(&stream, protocol);
	for (u32 offset = 0; offset < bytes.size && result.event == STREAM_MORE;
	     offset += segment_size) {
		struct segment_parser parser = { &bytes, &reader, &stream };

		segment_reader_init(&reader, offset, min(offset + segment_size, bytes.size));
		while ((result.event = segment_parse(&parser)) == STREAM_NAME) {
			result.names_hash = hash_word(&key, result.names_hash + reader.position);
			if (stream_finish_name(&stream, &name) == PARSE_OK)
				result.names_hash += check_name(&name);
		}
		assert(result.event != STREAM_MORE || reader.position == reader.end);
	}
	return result;
}

static void check_stream(struct bytes bytes, enum stream_protocol protocol)
{
	static const u32 segment_sizes[] = { 1, 3, '\n', '.', WINDOW_SIZE + 1 };
	struct stream_result expected = parse_in_segments(bytes, protocol, bytes.size);

	for (size_t i = 0; i < ARRAY_SIZE(segment_sizes); i++) {
		struct stream_result actual = parse_in_segments(bytes, protocol, segment_sizes[i]);

		assert(actual.names_hash == expected.names_hash && actual.event == expected.event);
	}
}

static void check_payload(struct packet *packet, const struct transport *transport)
{
	const struct bytes *frame = packet->context;
	bool is_udp = transport->protocol == PROTOCOL_UDP;
	enum stream_protocol detected_protocol;
	struct payload payload;
	struct name name = {};

	if ((is_udp ? parse_udp : parse_tcp)(packet, transport, &payload) != PARSE_OK)
		return;
	assert(payload.offset < HEADERS_LIMIT && payload.offset + (u64)payload.size <= frame->size);
	if (is_udp) {
		if (parse_dns_datagram(packet, &payload, &name))
			return;
		assert(dns_get_question_end(&name) <= payload.size);
		check_name(&name);
	} else if (payload.size) {
		detected_protocol =
			segment_detect_protocol(payload_read_head(packet, &payload), payload.size,
						uses_port(&payload, DNS_PORT));
		if (detected_protocol)
			check_stream((struct bytes){ frame->data + payload.offset, payload.size },
				     detected_protocol);
	}
}

static void check_frame(struct bytes frame, size_t linear_size, bool has_link_header)
{
	struct packet packet = { &frame, frame.data, frame.data + linear_size, frame.size };
	struct transport transport;
	struct address address;
	struct link link;

	if (parse_link(&packet, has_link_header, &link) != PARSE_OK)
		return;
	parse_address(&packet, &link, SOURCE, &address);
	parse_address(&packet, &link, DESTINATION, &address);
	is_link_control(&packet, &link);
	parse_too_big(&packet, &link, &address);
	if (parse_transport(&packet, &link, &transport) == PARSE_OK)
		check_payload(&packet, &transport);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct bytes bytes = { data, size };

	check_frame(bytes, size, true);
	check_frame(bytes, min(size, IPV6_HEADER_SIZE), false);
	for (enum stream_protocol protocol = STREAM_DNS; protocol <= STREAM_HTTP; protocol++)
		check_stream(bytes, protocol);
	return 0;
}
