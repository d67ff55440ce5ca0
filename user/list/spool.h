/* A file that may still grow: it is the copy of a stream, which is read only as far as needed. */
#pragma once

#include "util/util.h"

struct spool {
	const char *label; /* names the stream in error messages */
	int fd;
	int stream_fd; /* borrowed; -1 once the file is complete */
	u64 size;      /* the bytes copied so far */
	/* If set, a wait ends with -ECANCELED and no message once this is true. */
	const _Atomic bool *is_cancelled;
};

static inline struct spool spool_from_file(int fd, const char *label)
{
	return (struct spool){ label, fd, .stream_fd = -1 };
}

static inline bool spool_is_complete(const struct spool *spool)
{
	return spool->stream_fd < 0;
}

/* Copies until the file is complete or has `size` bytes. Returns 1, 0 after 100 ms, or -errno. */
int spool_wait(struct spool *spool, u64 size);

/* Like spool_wait(), with no timeout. Returns 0 or -errno. */
int spool_fill(struct spool *spool, u64 size);

/* Like pread(), but waits for the first byte. Returns the byte count, 0 at the end, or -errno. */
ssize_t spool_read(struct spool *spool, void *buffer, size_t size, u64 offset);
