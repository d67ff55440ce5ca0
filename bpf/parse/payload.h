/* Parses a UDP or TCP header, and gives access to the payload. */
#pragma once

#include "parse/transport.h"

#define UDP_HEADER_SIZE 8
#define UDP_LENGTH_OFFSET 4
#define UDP_CHECKSUM_OFFSET 6
#define TCP_HEADER_SIZE 20
#define TCP_SEQUENCE_OFFSET 4
#define TCP_SIZE_OFFSET 12
#define TCP_FLAGS_OFFSET 13
#define TCP_SYN 0x02
#define MAX_INLINE_COPY_SIZE 96

struct payload {
	u32 offset;
	u32 size;
	u32 ports;    /* source << 16 | destination */
	u32 sequence; /* TCP: sequence number of the first payload byte */
	u8 protocol;
	bool is_syn;
};

/* Returns whether the source or the destination port is `port`. */
INLINE bool uses_port(const struct payload *payload, u16 port)
{
	return payload->ports >> 16 == port || (u16)payload->ports == port;
}

/*
 * Returns packet->data + `offset`. It bounds the offset again, because the Linux 6.1 verifier loses
 * the bounds of a value that is spilled to the stack.
 */
INLINE const u8 *packet_get_pointer(const struct packet *packet, u64 offset)
{
	barrier_var(offset);
	return packet->data + offset % HEADERS_LIMIT;
}

/*
 * Returns a pointer to the `size` bytes at `offset`: into the linear data if they are there, and
 * otherwise to a copy in `buffer`. Returns nullptr if the packet is too short.
 */
INLINE const u8 *packet_get_header(const struct packet *packet, u32 offset, u32 size, u64 *buffer)
{
	const u8 *bytes = packet_get_pointer(packet, offset);

	if (likely(bytes + size <= packet->data_end))
		return bytes;
	return packet_copy(packet->context, offset, buffer, size) ? nullptr : (const u8 *)buffer;
}

/* Fills `payload` from the UDP header at transport->offset. */
INLINE enum parse_result parse_udp(const struct packet *packet, const struct transport *transport,
				   struct payload *payload)
{
	u64 buffer;
	const u8 *header = packet_get_header(packet, transport->offset, UDP_HEADER_SIZE, &buffer);
	u32 size = transport->end - transport->offset, udp_length;

	if (!header)
		return PARSE_MALFORMED;
	udp_length = load_be16(header + UDP_LENGTH_OFFSET);
	/* In IPv6, Linux reads a length of 0 as the rest of the packet. */
	if (udp_length > size && !transport->is_first_fragment)
		return PARSE_MALFORMED;
	if (udp_length && udp_length < size)
		size = udp_length;
	*payload = (struct payload){ .offset = transport->offset + UDP_HEADER_SIZE,
				     .size = size - UDP_HEADER_SIZE,
				     .ports = load_be32(header),
				     .protocol = PROTOCOL_UDP };
	return size < UDP_HEADER_SIZE ? PARSE_MALFORMED : PARSE_OK;
}

/* Fills `payload` from the TCP header at transport->offset. */
INLINE enum parse_result parse_tcp(const struct packet *packet, const struct transport *transport,
				   struct payload *payload)
{
	u64 buffer[2];
	const u8 *header = packet_get_header(packet, transport->offset, sizeof(buffer), buffer);
	u32 size;

	if (!header)
		return PARSE_MALFORMED;
	size = (header[TCP_SIZE_OFFSET] >> 4) * 4;
	payload->offset = transport->offset + size;
	payload->size = transport->end - payload->offset;
	payload->ports = load_be32(header);
	payload->protocol = PROTOCOL_TCP;
	payload->is_syn = header[TCP_FLAGS_OFFSET] & TCP_SYN;
	payload->sequence = load_be32(header + TCP_SEQUENCE_OFFSET) + payload->is_syn;
	return size < TCP_HEADER_SIZE || payload->offset > transport->end ? PARSE_MALFORMED :
									    PARSE_OK;
}

/* Returns the first eight bytes of a non-empty `payload`. Bytes past its end are unspecified. */
INLINE u64 payload_read_head(const struct packet *packet, const struct payload *payload)
{
	const u8 *bytes = packet_get_pointer(packet, payload->offset);
	u64 head = 0;

	if (likely(bytes + sizeof(head) <= packet->data_end))
		return load_be64(bytes);
	packet_copy(packet->context, payload->offset, &head,
		    clamp_copy_size(payload->size, sizeof(head)));
	return bpf_be64_to_cpu(head);
}

/*
 * Copies up to `limit` bytes of `payload`, which has at least 8, to `to`. Returns false on failure.
 * A short payload in the linear data is copied without a helper call.
 */
INLINE bool payload_copy(const struct packet *packet, const struct payload *payload, u8 *to,
			 u32 limit)
{
	const u8 *from = packet_get_pointer(packet, payload->offset);
	u64 last = payload->size - 8;

	barrier_var(last);
	if (last > MAX_INLINE_COPY_SIZE - 8 || from + last + 8 > packet->data_end)
		return !packet_copy(packet->context, payload->offset, to,
				    clamp_copy_size(payload->size, limit));
	*(unaligned_u64 *)(to + last) = *(const unaligned_u64 *)(from + last);
#pragma GCC unroll 16
	for (u32 offset = 0; offset < MAX_INLINE_COPY_SIZE - 8; offset += 8) {
		if (from + offset + 8 > packet->data_end)
			break;
		*(unaligned_u64 *)(to + offset) = *(const unaligned_u64 *)(from + offset);
	}
	return true;
}
