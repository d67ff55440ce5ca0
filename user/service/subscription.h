/* Refreshes the cached copy of each feed on its own schedule, in a child process. */
#pragma once

#include "feed/refresh.h"
#include "service/config.h"

struct subscription {
	struct feed feed;
	char *url; /* owns feed.url */
	u32 refresh_seconds;
	struct refresh refresh;
	struct job store_job; /* runs after the download of `refresh` has ended */
	u64 due_at;
	u32 consecutive_failures;
	u64 total_failures;
};

/* The items are pointers, because a running job refers to its subscription's address. */
typedef VEC(struct subscription *) subscription_vec;

/*
 * Replaces `subscriptions` with the feeds of `config`. A feed that was already subscribed keeps its
 * failure counts and becomes due at once, unless its last request got an error status. Returns 0,
 * or -errno with `subscriptions` unchanged.
 */
int subscriptions_configure(subscription_vec *subscriptions, const struct config *config);
/*
 * Collects finished downloads, starts due ones and lowers `wake_at` to the next due time. Returns
 * true if the content of a cached copy or the revision of its servers changed.
 */
bool subscriptions_process(subscription_vec *subscriptions, u64 *wake_at);
/* Returns true if a feed has no cached copy and its first download has not finished. */
bool subscriptions_await_first_download(const subscription_vec *subscriptions);
/* Schedules the feeds whose connection failed for an early retry, after a change of the network. */
void subscriptions_retry_failed(subscription_vec *subscriptions);
void subscriptions_free(subscription_vec *subscriptions);
