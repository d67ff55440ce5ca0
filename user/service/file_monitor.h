/*
 * Detects that local files have changed, or that a writer has closed one. It combines inotify
 * events with a periodic metadata scan, which finds what inotify cannot report, such as a write by
 * another NFS client or a new mount. Each `now` is the current time: see service/schedule.h.
 */
#pragma once

#include "service/schedule.h"
#include "service/watch_set.h"

/* A change is reported once no further change has occurred for this long. */
constexpr u64 MONITOR_DEBOUNCE_MS = SECOND_MS / 2;
/* The longest wait for continuous changes to stop. */
constexpr u64 MONITOR_MAX_DELAY_MS = 10 * SECOND_MS;
constexpr u64 MONITOR_SCAN_INTERVAL_MS = 10 * SECOND_MS;

struct file_monitor {
	string_vec roots;
	struct watch_set watch_set;
	bool polling; /* the watches are incomplete, so scans run at the debounce interval */
	u64 metadata_hash;
	u64 next_scan_at;
	u64 next_poll_at;

	bool change_pending; /* a change was detected and has not been reported yet */
	u64 first_change_at, last_change_at;
};

#define FILE_MONITOR_INIT { .watch_set.inotify_fd = -1 }

/* Monitors the absolute paths in `roots`, which it takes over and leaves empty. */
void file_monitor_set_roots(struct file_monitor *monitor, string_vec *roots, u64 now);
/* Processes events and due scans without blocking. Returns true once for each completed change. */
bool file_monitor_process(struct file_monitor *monitor, u64 now);
/* Returns the descriptor to poll, or -1, and lowers `wake_at` to the monitor's next deadline. */
int file_monitor_prepare_poll(const struct file_monitor *monitor, u64 now, u64 *wake_at);
void file_monitor_free(struct file_monitor *monitor);
