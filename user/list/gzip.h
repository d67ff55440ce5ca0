/* Streaming gzip decompression that verifies the CRC and detects truncation. */
#pragma once

#include "list/spool.h"

struct gzip_reader {
	struct gzip_state *state;
};

/*
 * Starts to read the file `fd` from offset 0. The caller keeps `fd` and `label`. Data with no gzip
 * header is passed through unchanged. Returns 0 or -errno.
 */
int gzip_open(struct gzip_reader *reader, int fd, const char *label);

/* Like gzip_open(), for `spool`, which must outlive `reader`. */
int gzip_open_spool(struct gzip_reader *reader, struct spool *spool);

/*
 * Decompresses up to `size` bytes into `buffer`. Returns their count, 0 at the end of the file,
 * -EBADMSG if the data is truncated or corrupt, or another -errno. The CRC follows the data, so the
 * data is verified only when 0 has been returned.
 */
ssize_t gzip_read(struct gzip_reader *reader, void *buffer, u32 size);

/* Accepts a zeroed or closed `reader`, so that it serves __cleanup(). */
void gzip_close(struct gzip_reader *reader);
