#include "service/file_monitor.h"

#include "service/tree_hash.h"

/* These two bound the CPU time that a busy directory can take from the event loop. */
constexpr u64 MIN_POLL_INTERVAL_MS = 50;
constexpr int MAX_READS_PER_CALL = 64;

static void record_change(struct file_monitor *monitor, u64 now)
{
	if (!exchange(monitor->change_pending, true))
		monitor->first_change_at = now;
	monitor->last_change_at = now;
}

static void handle_event(struct file_monitor *monitor, const struct inotify_event *event, u64 now)
{
	const char *name = event->len ? event->name : "";

	if (!(event->mask & IN_Q_OVERFLOW) &&
	    !watch_set_matches(&monitor->watch_set, event->wd, event->mask, name))
		return;
	record_change(monitor, now);
	/* Any other event may have changed which inodes the roots resolve to. */
	if (event->mask != IN_MODIFY)
		monitor->next_scan_at = now;
}

static void read_events(struct file_monitor *monitor, u64 now)
{
	alignas(struct inotify_event) char buffer[1 << 14];

	for (int i = 0; i < MAX_READS_PER_CALL && monitor->watch_set.inotify_fd >= 0; i++) {
		ssize_t size = read(monitor->watch_set.inotify_fd, buffer, sizeof(buffer));

		if (size <= 0)
			return;
		monitor->next_poll_at = now + MIN_POLL_INTERVAL_MS;
		for (ssize_t offset = 0; offset < size;) {
			const struct inotify_event *event = (const void *)(buffer + offset);

			handle_event(monitor, event, now);
			offset += sizeof(*event) + event->len;
		}
	}
}

/* Rebuilds all watches, and returns true if the metadata differs from the previous scan. */
static bool scan_roots(struct file_monitor *monitor, u64 now)
{
	bool incomplete = watch_set_rebuild(&monitor->watch_set, &monitor->roots) < 0;
	u64 hash;

	if (incomplete && !monitor->polling)
		report_notice("%s; polling local files every %llu ms instead", error_get_text(),
			      MONITOR_DEBOUNCE_MS);
	monitor->polling = incomplete;
	monitor->next_scan_at = now + (incomplete ? MONITOR_DEBOUNCE_MS : MONITOR_SCAN_INTERVAL_MS);
	hash = trees_hash_metadata(&monitor->roots);
	return exchange(monitor->metadata_hash, hash) != hash;
}

/* Returns the time at which to report the pending change, or TIME_NEVER if there is none. */
static u64 get_report_time(const struct file_monitor *monitor)
{
	if (!monitor->change_pending)
		return TIME_NEVER;
	return min(monitor->last_change_at + MONITOR_DEBOUNCE_MS,
		   monitor->first_change_at + MONITOR_MAX_DELAY_MS);
}

void file_monitor_set_roots(struct file_monitor *monitor, string_vec *roots, u64 now)
{
	strings_free(&monitor->roots);
	monitor->roots = exchange(*roots, (string_vec){});
	scan_roots(monitor, now);
}

bool file_monitor_process(struct file_monitor *monitor, u64 now)
{
	read_events(monitor, now);
	/* The scan before a report extends the debounce for a writer that causes no events. */
	if (now >= min(monitor->next_scan_at, get_report_time(monitor)) && scan_roots(monitor, now))
		record_change(monitor, now);
	if (now < get_report_time(monitor))
		return false;
	monitor->change_pending = false;
	return true;
}

int file_monitor_prepare_poll(const struct file_monitor *monitor, u64 now, u64 *wake_at)
{
	u64 deadline = min(monitor->next_scan_at, get_report_time(monitor));

	*wake_at = min(*wake_at, deadline);
	if (now >= monitor->next_poll_at)
		return monitor->watch_set.inotify_fd;
	*wake_at = min(*wake_at, monitor->next_poll_at);
	return -1;
}

void file_monitor_free(struct file_monitor *monitor)
{
	strings_free(&monitor->roots);
	watch_set_free(&monitor->watch_set);
}
