#include "service/subscription.h"

#include "service/schedule.h"

constexpr u64 INITIAL_RETRY_DELAY_MS = 5 * SECOND_MS;
constexpr u64 MAX_RETRY_DELAY_MS = 3600 * SECOND_MS;

void subscriptions_free(subscription_vec *subscriptions)
{
	vec_for_each(item, subscriptions) {
		job_cancel(&(*item)->store_job);
		refresh_free(&(*item)->refresh);
		free((*item)->url);
		free(*item);
	}
	vec_free(subscriptions);
}

static int init_subscription(struct subscription *subscription, const struct config *config,
			     const struct source_config *source)
{
	u64 age_seconds;

	subscription->url = strdup(source->location);
	if (!subscription->url)
		return fail_out_of_memory();
	subscription->refresh_seconds = source->refresh_seconds;
	subscription->feed = config_make_feed(config, source);
	subscription->feed.url = subscription->url;
	feed_query_cache(&subscription->feed);

	/* A restart does not download a copy that is still fresh. */
	age_seconds = time(nullptr) - subscription->feed.confirmed_at;
	if (age_seconds < source->refresh_seconds)
		subscription->due_at =
			get_boot_time_ms() +
			add_jitter((source->refresh_seconds - age_seconds) * SECOND_MS);
	return 0;
}

static void inherit_retry_state(struct subscription *subscription, const subscription_vec *previous)
{
	vec_for_each(item, previous) {
		if (!streq((*item)->url, subscription->url))
			continue;
		subscription->due_at = 0;
		/* The metadata lacks it if the disk is full. */
		if ((*item)->feed.refusal.received_at > subscription->feed.confirmed_at)
			subscription->feed.refusal = (*item)->feed.refusal;
		subscription->total_failures = (*item)->total_failures;
		subscription->consecutive_failures = (*item)->consecutive_failures;
	}
}

/* Returns the time that must pass after an error status. Servers ban clients that retry sooner. */
static u32 get_refusal_delay_seconds(const struct subscription *subscription)
{
	const struct feed *feed = &subscription->feed;

	return max(feed->refusal.retry_after_seconds,
		   feed->has_copy ? subscription->refresh_seconds : 0);
}

static void postpone_after_refusal(struct subscription *subscription)
{
	time_t received_at = subscription->feed.refusal.received_at;
	/* The times are rounded down to seconds, and the clock may be behind after a reboot. */
	u64 age_seconds = max(time(nullptr) - received_at - 1, 0);
	u64 delay_seconds = get_refusal_delay_seconds(subscription);

	if (received_at && age_seconds < delay_seconds)
		subscription->due_at =
			get_boot_time_ms() + add_jitter((delay_seconds - age_seconds) * SECOND_MS);
}

int subscriptions_configure(subscription_vec *subscriptions, const struct config *config)
{
	__cleanup(subscriptions_free) subscription_vec replacement = {};

	TRY(vec_reserve(&replacement, config->sources.count));
	vec_for_each(source, &config->sources) {
		struct subscription *subscription;

		if (!is_feed_url(source->location))
			continue;
		subscription = calloc(1, sizeof(*subscription));
		if (!subscription)
			return fail_out_of_memory();
		replacement.items[replacement.count++] = subscription;
		TRY(init_subscription(subscription, config, source));
		inherit_retry_state(subscription, subscriptions);
		postpone_after_refusal(subscription);
	}
	replacement = exchange(*subscriptions, replacement);
	return 0;
}

static void schedule_retry(struct subscription *subscription, const char *error_text)
{
	const struct feed *feed = &subscription->feed;
	u64 max_delay = min(subscription->refresh_seconds * SECOND_MS, MAX_RETRY_DELAY_MS);
	u64 delay = compute_backoff(++subscription->consecutive_failures, INITIAL_RETRY_DELAY_MS,
				    max_delay);

	if (feed->failure == FEED_FAILURE_STATUS)
		delay = max(delay, add_jitter(get_refusal_delay_seconds(subscription) * SECOND_MS));
	else if (feed->failure == FEED_FAILURE_CONTENT && feed->has_copy)
		delay = add_jitter(subscription->refresh_seconds * SECOND_MS);
	subscription->total_failures++;
	subscription->due_at = get_boot_time_ms() + delay;
	report_notice("%s; %s, retrying in %llus",
		      feed_format_error(&(struct path){}, feed->label.text, error_text),
		      feed->has_copy ? "keeping the cached copy" : "there is no cached copy",
		      delay / SECOND_MS);
}

static void finish_refresh(struct subscription *subscription, int job_error)
{
	const struct feed *feed = &subscription->feed;

	refresh_free(&subscription->refresh);
	if (feed->error || job_error) {
		schedule_retry(subscription, feed->error ? feed->error_text : error_get_text());
		return;
	}
	if (exchange(subscription->consecutive_failures, 0))
		report_notice("%s: the download succeeded again", feed->label.text);
	subscription->due_at =
		get_boot_time_ms() + add_jitter(subscription->refresh_seconds * SECOND_MS);
}

static int run_store_job(void *refresh)
{
	refresh_store(refresh);
	return 0;
}

/* Starts the next step of an active refresh if the previous one has ended. */
static void advance_refresh(struct subscription *subscription)
{
	struct refresh *refresh = &subscription->refresh;
	struct feed *feed = &subscription->feed;
	int err;

	if (job_finished(&subscription->store_job, &err)) {
		finish_refresh(subscription, err);
	} else if (!subscription->store_job.pid && refresh_poll_download(refresh)) {
		feed->error = 0;
		feed->failure = FEED_FAILURE_OTHER;
		err = job_start_with_fd(&subscription->store_job, run_store_job, refresh, feed,
					sizeof(*feed), refresh->body_fd);
		if (err)
			finish_refresh(subscription, err);
	}
}

bool subscriptions_process(subscription_vec *subscriptions, u64 *wake_at)
{
	bool has_changed = false;
	size_t starting_count = 0;

	vec_for_each(item, subscriptions) {
		const struct feed *feed = &(*item)->feed;
		u64 previous_digest = feed->digest, previous_revision = feed->servers.revision;
		bool had_copy = feed->has_copy;

		advance_refresh(*item);
		has_changed |= feed->digest != previous_digest || feed->has_copy != had_copy ||
			       feed->servers.revision != previous_revision;
		starting_count += refresh_is_starting(&(*item)->refresh, wake_at);
	}
	vec_for_each(item, subscriptions) {
		struct subscription *subscription = *item;

		if (subscription->refresh.feed || starting_count == MAX_STARTING_REFRESHES)
			continue;
		if (subscription->due_at > get_boot_time_ms()) {
			*wake_at = min(*wake_at, subscription->due_at);
			continue;
		}
		refresh_start(&subscription->refresh, &subscription->feed);
		/* A download that could not start raises no SIGCHLD. */
		if (refresh_is_starting(&subscription->refresh, wake_at))
			starting_count++;
		else
			*wake_at = 0;
	}
	return has_changed;
}

bool subscriptions_await_first_download(const subscription_vec *subscriptions)
{
	vec_for_each(item, subscriptions)
		if (!(*item)->feed.has_copy && !(*item)->consecutive_failures &&
		    !(*item)->feed.refusal.received_at)
			return true;
	return false;
}

void subscriptions_retry_failed(subscription_vec *subscriptions)
{
	u64 retry_at = get_boot_time_ms() + SECOND_MS;

	vec_for_each(item, subscriptions)
		if ((*item)->feed.error && (*item)->feed.failure == FEED_FAILURE_CONNECTION)
			(*item)->due_at = min((*item)->due_at, retry_at);
}
