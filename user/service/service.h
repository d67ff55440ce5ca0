/* `bloomwall run`: a single-threaded event loop that runs all slow work in child processes. */
#pragma once

#include "service/file_monitor.h"
#include "service/http.h"
#include "service/periodic_job.h"
#include "service/reconcile.h"
#include "service/subscription.h"

struct service {
	const char *name;
	const char *config_path;
	struct config config;
	bool config_rejected;  /* the last read of the file failed */
	bool reload_requested; /* by SIGHUP; handled when no reconcile job is running */
	bool stop_requested;

	int signal_fd;
	int netlink_fd;
	u64 gateways_hash; /* see netlink_events_read() */
	struct file_monitor file_monitor;
	struct periodic_job ssh_check;
	struct periodic_job live_maintenance;
	int live_maintenance_error; /* of the last run, so that it is reported once */
	subscription_vec subscriptions;
	struct http_server http;
	u64 http_retry_at;

	struct job reconcile_job;
	struct reconcile_state reconcile_state;
	u64 reconcile_due_at;
	u64 first_download_deadline; /* until then, a reconcile waits for feeds with no copy */
	u32 consecutive_failures;    /* of the reconcile job */
};

/*
 * Runs the service for the filter `name` until SIGTERM or SIGINT, and leaves the filter active.
 * `config_path` must be absolute. Returns 0, or -errno if the service cannot start.
 */
int service_run(const char *name, const char *config_path);
