#include "list/spool.h"

#include <poll.h>

#include "list/bounds.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"

#define WAIT_TIMEOUT_MS 100

static int copy_block(struct spool *spool)
{
	char block[1 << 16];
	ssize_t length = read(spool->stream_fd, block, sizeof(block));
	int err;

	if (length < 0 && (errno == EINTR || errno == EAGAIN))
		return 0;
	if (length < 0)
		return fail(-errno, "cannot read %s: %m", spool->label);
	if (!length)
		spool->stream_fd = -1;
	spool->size += length;
	if (spool->size > MAX_LIST_BYTES)
		return fail(-EFBIG, "%s exceeds the limit of %llu GiB", spool->label,
			    MAX_LIST_BYTES >> 30);
	err = write_all(spool->fd, block, length);
	if (err)
		return fail(err, "cannot store a copy of %s: %m; save it as a file", spool->label);
	return 0;
}

int spool_wait(struct spool *spool, u64 size)
{
	u64 start_ms = get_boot_time_ms();

	while (!spool_is_complete(spool) && spool->size < size) {
		u64 elapsed_ms = get_boot_time_ms() - start_ms;
		int ready_count;

		if (spool->is_cancelled && *spool->is_cancelled)
			return -ECANCELED;
		if (elapsed_ms >= WAIT_TIMEOUT_MS)
			return 0;
		ready_count = poll(&(struct pollfd){ spool->stream_fd, POLLIN, 0 }, 1,
				   WAIT_TIMEOUT_MS - elapsed_ms);
		if (ready_count < 0 && errno != EINTR)
			return fail(-errno, "cannot read %s: %m", spool->label);
		if (ready_count > 0)
			TRY(copy_block(spool));
	}
	return 1;
}

int spool_fill(struct spool *spool, u64 size)
{
	while (!TRY(spool_wait(spool, size)))
		continue;
	return 0;
}

ssize_t spool_read(struct spool *spool, void *buffer, size_t size, u64 offset)
{
	ssize_t length;

	TRY(spool_fill(spool, offset + 1));
	length = TEMP_FAILURE_RETRY(pread(spool->fd, buffer, size, offset));
	return length < 0 ? fail(-errno, "cannot read %s: %m", spool->label) : length;
}
