/* Uses inflate(), since gzread() would treat the current end of a spool as the end of the data. */
#include "list/gzip.h"

#include <zlib.h>

#include "util/error.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct gzip_state {
	z_stream stream;
	struct spool *spool;
	struct spool file; /* the target of `spool` after gzip_open() */
	u64 offset;	   /* of the next read from `spool` */
	bool has_header;
	bool in_member;
	bool is_plain;
	u8 block[1 << 16];
};

int gzip_open_spool(struct gzip_reader *reader, struct spool *spool)
{
	reader->state = calloc(1, sizeof(*reader->state));
	if (!reader->state || inflateInit2(&reader->state->stream, GZIP_WINDOW_BITS) != Z_OK)
		return fail_out_of_memory();
	reader->state->spool = spool;
	return 0;
}

int gzip_open(struct gzip_reader *reader, int fd, const char *label)
{
	TRY(gzip_open_spool(reader, nullptr));
	reader->state->file = spool_from_file(fd, label);
	reader->state->spool = &reader->state->file;
	return 0;
}

/* Buffers at least `size` bytes of input. Returns 1, 0 if fewer are left, or -errno. */
static int buffer_input(struct gzip_state *state, u32 size)
{
	z_stream *stream = &state->stream;

	while (stream->avail_in < size) {
		ssize_t length;

		if (stream->avail_in)
			memmove(state->block, stream->next_in, stream->avail_in);
		stream->next_in = state->block;
		length = TRY(spool_read(state->spool, state->block + stream->avail_in,
					sizeof(state->block) - stream->avail_in, state->offset));
		if (!length)
			return 0;
		stream->avail_in += length;
		state->offset += length;
	}
	return 1;
}

/* Returns 1, 0 if no member follows, or -errno. Like gzip(1), it ignores trailing garbage. */
static int enter_member(struct gzip_state *state)
{
	if (state->in_member)
		return 1;
	if (!TRY(buffer_input(state, 2)) || memcmp(state->stream.next_in, "\x1f\x8b", 2) != 0)
		return 0;
	inflateReset(&state->stream);
	state->has_header = state->in_member = true;
	return 1;
}

static int inflate_input(struct gzip_state *state)
{
	int status;

	TRY(buffer_input(state, 1));
	status = inflate(&state->stream, Z_NO_FLUSH);
	state->in_member = status != Z_STREAM_END;
	if (status == Z_OK || status == Z_STREAM_END)
		return 0;
	if (status == Z_MEM_ERROR)
		return fail_out_of_memory();
	return fail(-EBADMSG, "%s: the gzip data is %s", state->spool->label,
		    status == Z_BUF_ERROR ? "truncated" : "corrupt");
}

ssize_t gzip_read(struct gzip_reader *reader, void *buffer, u32 size)
{
	struct gzip_state *state = reader->state;
	z_stream *stream = &state->stream;
	ssize_t length;

	stream->next_out = buffer;
	stream->avail_out = size;
	while (stream->avail_out && !state->is_plain && TRY(enter_member(state)))
		TRY(inflate_input(state));
	if (state->has_header)
		return size - stream->avail_out;

	if (!exchange(state->is_plain, true))
		state->offset = 0;
	length = TRY(spool_read(state->spool, buffer, size, state->offset));
	state->offset += length;
	return length;
}

void gzip_close(struct gzip_reader *reader)
{
	if (reader->state)
		inflateEnd(&reader->state->stream);
	free(take_pointer(reader->state));
}
