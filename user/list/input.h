/* Reads the bytes of a list that is plain, compressed, or an archive of several files. */
#pragma once

#include "list/spool.h"

struct input {
	const char *label; /* names the file in error messages */
	struct spool *spool;
	struct archive *archive;       /* nullptr for plain text */
	struct archive_source *source; /* feeds `archive`, except from a zip file */
	u64 file_size;		       /* when it was opened */
	u64 offset;		       /* in the decompressed bytes of all members */
	u32 member_count;
};

/* Detects the compression of `spool`, which must outlive `input`. Returns 0 or -errno. */
int input_open(struct input *input, struct spool *spool);

/* Advances to the next member; a plain file has one. Returns 1, 0 after the last, or -errno. */
int input_open_next_member(struct input *input);

/* Fills `buffer`. Returns `size`, a smaller byte count at the end of the member, or -errno. */
ssize_t input_read(struct input *input, char *buffer, size_t size);

/* Like spool_wait(), for the next `size` bytes of plain text. Returns 1 for compressed input. */
int input_wait(struct input *input, size_t size);

/* After input_wait() has returned 0, reads the bytes that have arrived, without consuming them. */
ssize_t input_peek(struct input *input, char *buffer, size_t size);

/* Accepts a zeroed `input`, and one that input_open() failed on. */
void input_close(struct input *input);
