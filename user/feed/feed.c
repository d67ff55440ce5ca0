#include "feed/feed.h"

#include <signal.h>

#include "feed/refresh.h"
#include "util/clock.h"

/* Stores one download at a time, to bound memory use. Returns the number that it stored. */
static size_t store_ended_downloads(struct refresh *refreshes, size_t count)
{
	size_t stored_count = 0;

	for (size_t i = 0; i < count; i++) {
		if (!refresh_poll_download(&refreshes[i]))
			continue;
		refresh_store(&refreshes[i]);
		refresh_free(&refreshes[i]);
		stored_count++;
	}
	return stored_count;
}

/* The caller has blocked `child_signal`, which contains SIGCHLD. */
static void run_refreshes(struct feed *feeds, struct refresh *refreshes, size_t count,
			  const sigset_t *child_signal)
{
	for (size_t started_count = 0, stored_count = 0; stored_count < count;) {
		u64 now = get_boot_time_ms(), wake_at = now + 1000;
		size_t starting_count = 0, ended_count;

		for (size_t i = 0; i < count && starting_count < MAX_STARTING_REFRESHES; i++) {
			if (i == started_count)
				refresh_start(&refreshes[started_count++], &feeds[i]);
			starting_count += refresh_is_starting(&refreshes[i], &wake_at);
		}
		ended_count = store_ended_downloads(refreshes, started_count);
		stored_count += ended_count;
		if (!ended_count)
			sigtimedwait(child_signal, nullptr,
				     &(struct timespec){ (wake_at - now) / 1000,
							 (wake_at - now) % 1000 * NS_PER_MS });
	}
}

static int refresh_feeds(struct feed *feeds, size_t count)
{
	autofree struct refresh *refreshes = calloc(count, sizeof(*refreshes));
	sigset_t child_signal, previous_mask;

	if (!refreshes)
		return fail_out_of_memory();
	/* The download processes inherit the loaded library. */
	TRY(download_init());
	report_progress("downloading");
	/* An inherited SIG_IGN would discard their exit statuses. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &previous_mask);
	run_refreshes(feeds, refreshes, count, &child_signal);
	sigprocmask(SIG_SETMASK, &previous_mask, nullptr);
	return 0;
}

const char *feed_format_error(struct path *buffer, const char *label, const char *error_text)
{
	if (!strncmp(error_text, label, strlen(label)))
		return path_format(buffer, "%s", error_text);
	return path_format(buffer, "%s: %s", label, error_text);
}

static void report_fallback(const struct feed *feed)
{
	const char *message =
		feed_format_error(&(struct path){}, feed->label.text, feed->error_text);
	char date[32];

	if (!feed->confirmed_at) {
		report_notice("%s; keeping the cached copy, which may be damaged", message);
		return;
	}
	strftime(date, sizeof(date), "%F %R", localtime_r(&feed->confirmed_at, &(struct tm){}));
	report_notice("%s; keeping the cached copy of %s", message, date);
}

int feeds_update(struct feed *feeds, size_t count, enum feed_policy policy)
{
	for (size_t i = 0; i < count; i++)
		feed_query_cache(&feeds[i]);
	if (count && policy == FEED_REFRESH)
		TRY(refresh_feeds(feeds, count));

	for (size_t i = 0; i < count; i++)
		if (feeds[i].has_copy && feeds[i].error)
			report_fallback(&feeds[i]);
	for (size_t i = 0; i < count; i++)
		if (!feeds[i].has_copy)
			return fail(-ENODATA, "%s (there is no cached copy)",
				    feed_format_error(&(struct path){}, feeds[i].label.text,
						      feeds[i].error ? feeds[i].error_text :
								       "not downloaded yet"));
	return 0;
}
