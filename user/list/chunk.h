/* Splits a stream into chunks of complete lines, which can be parsed in parallel. */
#pragma once

#include "list/bounds.h"
#include "list/input.h"
#include "list/span.h"
#include "util/vec.h"

/* Small enough to stay in the CPU cache between reading and parsing. */
#define CHUNK_BYTES (256U << 10)
#define CHUNK_BUFFER_BYTES (MAX_LINE_BYTES + 2 * CHUNK_BYTES + SPAN_PADDING)

struct chunk {
	struct span text; /* every line ends in \n, except possibly the last of the file */
	bool partial;	  /* a fragment of one overlong line, split after a comma if it has one */
	bool is_preview;  /* from chunk_peek(): the complete chunk may have more lines */
};

struct chunk_reader {
	struct input *input;
	byte_vec remainder; /* bytes that were read but belong to the next chunk */
	bool at_eof;
};

/*
 * Reads the next chunk into `buffer`, which has CHUNK_BUFFER_BYTES, and describes it in `chunk`.
 * Returns 0 or -errno.
 */
int chunk_read(struct chunk_reader *reader, char *buffer, struct chunk *chunk);

/* Like chunk_read(), for the complete lines that input_peek() returns. It consumes nothing. */
int chunk_peek(const struct chunk_reader *reader, char *buffer, struct chunk *chunk);
