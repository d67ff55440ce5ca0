#include "list/chunk.h"

/* Returns the end of the last complete line, or nullptr. A final \r may be the start of \r\n. */
static char *find_last_line_end(char *text, size_t size)
{
	char *end = memrchr(text, '\n', size) ?: memrchr(text, '\r', size - 1);

	return end ? end + 1 : nullptr;
}

static void replace_bare_cr(char *text, char *end)
{
	for (; (text = memchr(text, '\r', end - text)); text++)
		if (text + 1 == end || text[1] != '\n')
			*text = '\n';
}

/* Pads the `size` bytes of `buffer`, and returns those before `end` with normalised line ends. */
static struct span finish_text(char *buffer, size_t size, char *end)
{
	memset(buffer + size, 0, SPAN_PADDING);
	replace_bare_cr(buffer, end);
	return (struct span){ buffer, end };
}

int chunk_read(struct chunk_reader *reader, char *buffer, struct chunk *chunk)
{
	size_t size = exchange(reader->remainder.count, 0);
	char *end = nullptr;

	if (size)
		memcpy(buffer, reader->remainder.items, size);
	*chunk = (struct chunk){};
	while (!end) {
		ssize_t length;

		if (size > MAX_LINE_BYTES + CHUNK_BYTES) {
			chunk->partial = true;
			end = (char *)(memrchr(buffer, ',', size) ?: buffer + size - 1) + 1;
			break;
		}
		length = TRY(input_read(reader->input, buffer + size, CHUNK_BYTES));
		size += length;
		reader->at_eof = length < CHUNK_BYTES;
		if (reader->at_eof) {
			end = buffer + size;
			break;
		}
		end = find_last_line_end(buffer, size);
	}
	chunk->text = finish_text(buffer, size, end);
	return vec_append(&reader->remainder, end, buffer + size - end);
}

int chunk_peek(const struct chunk_reader *reader, char *buffer, struct chunk *chunk)
{
	size_t size = reader->remainder.count;
	char *end;

	*chunk = (struct chunk){ { buffer, buffer }, .is_preview = true };
	if (size > MAX_LINE_BYTES)
		return 0;
	if (size)
		memcpy(buffer, reader->remainder.items, size);
	size += TRY(input_peek(reader->input, buffer + size, CHUNK_BYTES));
	end = size ? find_last_line_end(buffer, size) : nullptr;
	chunk->text = finish_text(buffer, size, end ?: buffer);
	return 0;
}
