/*
 * One update of a cached copy. An unprivileged child process downloads into an unnamed file, and
 * the caller's process decides whether that replaces the copy.
 */
#pragma once

#include "feed/download.h"
#include "util/job.h"

/* Zero-initialized, it is idle. It must not move while it is active. */
struct refresh {
	struct feed *feed; /* nullptr when idle */
	struct job job;
	u64 started_at; /* in CLOCK_BOOTTIME milliseconds */
	int body_fd;
	struct download download;
	bool is_private; /* the body is accepted for this process, and not cached */
	int error;
	struct error_text error_text;
};

/* At most this many refreshes may be starting: see refresh_is_starting(). */
constexpr size_t MAX_STARTING_REFRESHES = 32;

/* Starts to download `feed`, after feed_query_cache(). refresh_store() reports any error. */
void refresh_start(struct refresh *refresh, struct feed *feed);
/*
 * Returns true in the first second of a download, and then lowers `wake_at` to the end of it. Older
 * downloads count towards no limit, so that stalled ones cannot starve the others.
 */
bool refresh_is_starting(const struct refresh *refresh, u64 *wake_at);
/* Returns true if `refresh` is active and its download has ended. It does not block. */
bool refresh_poll_download(struct refresh *refresh);
/*
 * Validates the ended download, updates the cache, and sets the output members of the feed. It
 * needs only the descriptor refresh->body_fd, so it can run in a job.
 */
void refresh_store(struct refresh *refresh);
/* Cancels a running download, and makes `refresh` idle. */
void refresh_free(struct refresh *refresh);
