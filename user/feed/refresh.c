#include "feed/refresh.h"

#include <stdio.h>

#include "feed/body.h"
#include "feed/cache.h"
#include "feed/forced_copy.h"
#include "util/clock.h"

constexpr u32 DEFAULT_TIMEOUT_SECONDS = 600;
constexpr u64 DEFAULT_MAX_BYTES = 2'000'000'000;
constexpr u64 START_PERIOD_MS = 1000;

/* Parses the cached copy for the counts that `metadata` lacks. Returns true if it has entries. */
static bool count_cached_entries(const struct feed *feed, struct feed_metadata *metadata)
{
	struct list_summary summary;

	if (body_summarize_copy(feed, &summary))
		return false;
	metadata->entry_count = summary.entry_count;
	metadata->counts = summary.counts;
	metadata->has_counts = true;
	return summary.entry_count;
}

static void apply_metadata(struct feed *feed, const struct feed_metadata *metadata)
{
	const struct feed_history *history = &metadata->history;

	feed->confirmed_at = metadata->confirmed_at;
	feed->refusal = history->refusal;
	feed->servers = history->servers;
	/* Only a complete response shows whether a shrink has lasted. */
	feed->validators =
		history->shrink.pending.taken_at ? (struct validators){} : metadata->validators;
}

/* A copy is usable if it is verified, or if it parses and has entries. */
static void read_cache(struct feed *feed, struct feed_metadata *metadata)
{
	enum cache_state state = cache_lookup(feed, metadata);

	feed->has_copy = state == CACHE_VALID ||
			 (state == CACHE_UNVERIFIED && count_cached_entries(feed, metadata));
	apply_metadata(feed, metadata);
}

void feed_query_cache(struct feed *feed)
{
	feed_format_label(&feed->label, feed->url);
	feed->limits.timeout_seconds = feed->limits.timeout_seconds ?: DEFAULT_TIMEOUT_SECONDS;
	feed->limits.max_bytes = feed->limits.max_bytes ?: DEFAULT_MAX_BYTES;
	feed->error = 0;
	read_cache(feed, &(struct feed_metadata){});
}

/* Keeps the first error of `refresh`, with its message. */
static void record_result(struct refresh *refresh, int err)
{
	if (!err || refresh->error)
		return;
	refresh->error = err;
	refresh->error_text = error_copy_text();
}

static int run_download_job(void *context)
{
	struct refresh *refresh = context;

	return download_feed(refresh->feed, &refresh->download);
}

static int start_download_job(struct refresh *refresh)
{
	refresh->body_fd = TRY(cache_create_temp_file());
	refresh->download.body_fd = refresh->body_fd;
	refresh->download.validators = refresh->feed->validators;
	return job_start_with_fd(&refresh->job, run_download_job, refresh, &refresh->download,
				 sizeof(refresh->download), refresh->body_fd);
}

void refresh_start(struct refresh *refresh, struct feed *feed)
{
	*refresh = (struct refresh){ feed, .started_at = get_boot_time_ms(), .body_fd = -1 };
	record_result(refresh, start_download_job(refresh));
}

bool refresh_is_starting(const struct refresh *refresh, u64 *wake_at)
{
	u64 end_time = refresh->started_at + START_PERIOD_MS;

	if (!refresh->job.pid || end_time <= get_boot_time_ms())
		return false;
	*wake_at = min(*wake_at, end_time);
	return true;
}

bool refresh_poll_download(struct refresh *refresh)
{
	struct download *download = &refresh->download;
	struct validators *validators = &download->validators;
	int err;

	if (job_finished(&refresh->job, &err)) {
		record_result(refresh, err);
		/* An unprivileged process wrote these. */
		download->body_fd = refresh->body_fd;
		validators->etag[sizeof(validators->etag) - 1] = '\0';
		validators->last_modified[sizeof(validators->last_modified) - 1] = '\0';
	}
	return refresh->feed && !refresh->job.pid;
}

static int check_shrink(const struct feed *feed, const struct list_summary *summary,
			struct feed_metadata *metadata)
{
	struct shrink_state *state = &metadata->history.shrink;

	if ((feed_may_shrink(feed) && feed->override_scope != OVERRIDE_PROCESS) ||
	    !feed->has_copy) {
		*state = (struct shrink_state){};
		return 0;
	}
	if (metadata->entry_count && !summary->entry_count)
		return fail(-ENODATA, "the download is empty (--force accepts it, as in `bloomwall "
				      "reload --force`)");
	if (!metadata->has_counts) {
		/* Samples that were stored without distinct counts include duplicates. */
		*state = (struct shrink_state){};
		count_cached_entries(feed, metadata);
	}
	return shrink_check(state, metadata->counts, summary->counts, time(nullptr));
}

static int accept_body(struct refresh *refresh, int body_fd, const struct list_summary *summary,
		       struct feed_metadata *metadata)
{
	struct feed *feed = refresh->feed;
	int err;

	if (feed->override_scope == OVERRIDE_PROCESS && summary->needs_override) {
		refresh->is_private = true;
		return 0;
	}
	err = check_shrink(feed, summary, metadata);
	if (err) {
		refresh->is_private = feed_may_shrink(feed);
		return refresh->is_private ? 0 : err;
	}
	TRY(cache_replace_copy(feed, body_fd));
	feed->has_copy = true;
	*metadata = (struct feed_metadata){
		.entry_count = summary->entry_count,
		.confirmed_at = time(nullptr),
		.validators = refresh->download.validators,
		.has_counts = true,
		.counts = summary->counts,
		.history = metadata->history,
	};
	return summary->needs_override || !is_cache_writable() ? 0 :
								 forced_copy_remove_markers(feed);
}

/* Another process may have replaced or removed the copy that the request described. */
static int confirm_copy(const struct feed *feed, u64 requested_digest,
			struct feed_metadata *metadata)
{
	if (!feed->has_copy || !metadata->confirmed_at)
		return fail(-ESTALE, "the cached copy changed during the download");
	if (feed->digest == requested_digest)
		metadata->confirmed_at = time(nullptr);
	return 0;
}

static void record_attempt(const struct refresh *refresh, bool content_changed,
			   struct feed_history *history)
{
	const struct download *download = &refresh->download;
	bool is_refused = refresh->error && download->failure == FEED_FAILURE_STATUS;
	bool may_be_blocked =
		refresh->error && !is_refused && download->failure != FEED_FAILURE_CONTENT;

	history->refusal = (struct feed_refusal){};
	if (is_refused)
		history->refusal =
			(struct feed_refusal){ time(nullptr), download->retry_after_seconds };
	/* The options of `check`, `compile` and `replay` may differ from those of any filter. */
	if (refresh->feed->override_scope != OVERRIDE_PROCESS ||
	    (!refresh->error && !refresh->is_private)) {
		history->error.failed_at = refresh->error ? time(nullptr) : 0;
		snprintf(history->error.text, sizeof(history->error.text), "%s",
			 refresh->error ? refresh->error_text.text : "");
	}
	servers_merge(&history->servers, &download->servers, time(nullptr));
	/* New content causes a load anyway. */
	if (may_be_blocked || content_changed || !history->servers.revision)
		servers_update_revision(&history->servers);
}

/* `body_fd` is the validated body, if there is one. The result does not include refresh->error. */
static int update_cache(struct refresh *refresh, int body_fd, const struct list_summary *summary)
{
	[[maybe_unused]] autoclose int lock_fd = is_cache_writable() ? TRY(cache_lock(0)) : -1;
	struct feed *feed = refresh->feed;
	u64 requested_digest = feed->digest;
	struct feed_metadata metadata;

	read_cache(feed, &metadata);
	if (!refresh->error)
		record_result(refresh, body_fd >= 0 ?
					       accept_body(refresh, body_fd, summary, &metadata) :
					       confirm_copy(feed, requested_digest, &metadata));
	record_attempt(refresh, feed->digest != requested_digest, &metadata.history);
	apply_metadata(feed, &metadata);
	return lock_fd >= 0 ? metadata_write(feed->copy.text, feed->digest, &metadata) : 0;
}

void refresh_store(struct refresh *refresh)
{
	struct feed *feed = refresh->feed;
	struct list_summary summary = {};
	autoclose int body_fd = -1;

	if (!refresh->error && !refresh->download.not_modified) {
		refresh->download.failure = FEED_FAILURE_CONTENT;
		body_fd = body_validate(feed, &refresh->download, &summary);
		record_result(refresh, min(body_fd, 0));
	}
	/* Frees the space for the metadata, although another process may hold the file open. */
	if (refresh->body_fd >= 0 && ftruncate(refresh->body_fd, 0))
		record_result(refresh, fail(-errno, "cannot truncate the download: %m"));
	record_result(refresh, update_cache(refresh, body_fd, &summary));
	if (refresh->is_private)
		record_result(refresh, cache_use_private_copy(feed, body_fd));
	feed->error = refresh->error;
	feed->failure = refresh->download.failure;
	memcpy(feed->error_text, refresh->error_text.text, sizeof(feed->error_text));
}

void refresh_free(struct refresh *refresh)
{
	if (!take_pointer(refresh->feed))
		return;
	job_cancel(&refresh->job);
	close_fd(&refresh->body_fd);
}
