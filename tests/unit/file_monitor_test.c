/*
 * The file monitor on real files and a simulated clock. A change that is reported before the
 * periodic scan is due must have come from inotify.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "service/file_monitor.h"
#include "util/file.h"

#define TEST(name) static void name(void **)

constexpr u64 TICK_MS = 100;

static struct file_monitor monitor;
static struct path test_directory;
static u64 now;
static int notice_count;
static struct path last_notice;
static int init_error, add_watch_error;

/* These two replace the libc functions, to simulate the limits without changing a sysctl. */
int inotify_init1(int flags)
{
	errno = init_error;
	return init_error ? -1 : syscall(SYS_inotify_init1, flags);
}

int inotify_add_watch(int fd, const char *path, u32 mask)
{
	errno = add_watch_error;
	return add_watch_error ? -1 : syscall(SYS_inotify_add_watch, fd, path, mask);
}

static void record_notice(enum message_kind, const char *text)
{
	notice_count++;
	path_format(&last_notice, "%s", text);
}

static int set_up(void **)
{
	monitor = (struct file_monitor)FILE_MONITOR_INIT;
	now = SECOND_MS;
	notice_count = init_error = add_watch_error = 0;
	messages_set_sink(record_notice);
	path_format(&test_directory, "/tmp/file_monitor_test.XXXXXX");
	return mkdtemp(test_directory.text) ? chdir(test_directory.text) : -1;
}

static int tear_down(void **)
{
	file_monitor_free(&monitor);
	return chdir("/") ? -1 : path_remove(test_directory.text);
}

static void run_shell(const char *command)
{
	/* NOLINTNEXTLINE(bugprone-command-processor): the commands are literals in this file. */
	assert_int_equal(system(command), 0);
}

static void monitor_path(const char *relative_path)
{
	string_vec roots = {};

	assert_int_equal(strings_add(&roots, pathf("%s/%s", test_directory.text, relative_path)),
			 0);
	file_monitor_set_roots(&monitor, &roots, now);
}

/* Advances the clock by `duration`, and returns the number of reported changes. */
static int run_monitor(u64 duration)
{
	int change_count = file_monitor_process(&monitor, now);

	for (u64 end = now + duration; now < end;)
		change_count += file_monitor_process(&monitor, now += TICK_MS);
	return change_count;
}

/* The log names the command, since a failed assertion shows only the line of the helper. */
static void assert_report_count(u64 duration, int expected_count, const char *command)
{
	int count = run_monitor(duration);

	if (count != expected_count)
		print_error("after the command: %s\n", command);
	assert_int_equal(count, expected_count);
}

/* Asserts that `command` causes an inotify event, and one report after the debounce interval. */
static void assert_change_detected(const char *command)
{
	assert_true(monitor.next_scan_at > now);
	run_shell(command);
	assert_report_count(MONITOR_DEBOUNCE_MS - TICK_MS, 0, command);
	assert_report_count(TICK_MS, 1, command);
}

static void assert_change_ignored(const char *command)
{
	run_shell(command);
	assert_report_count(2 * MONITOR_SCAN_INTERVAL_MS, 0, command);
}

static int open_for_writing(const char *path, int flags)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);

	assert_true(fd >= 0);
	return fd;
}

static void write_line(int fd)
{
	assert_int_equal(write_all(fd, "192.0.2.1\n", 10), 0);
}

TEST(test_file_is_rewritten_replaced_and_recreated)
{
	run_shell("echo 1 >list && ln list hard_link");
	monitor_path("list");
	assert_change_detected("echo 2 >list");
	assert_change_detected("echo 3 >hard_link");
	assert_change_detected("echo 4 >new && mv new list");
	assert_change_ignored("echo 5 >hard_link && echo 5 >other && mkdir directory");
	assert_change_detected("chmod 0400 list");
	assert_change_detected("rm -f list");
	assert_change_detected("ln other list");
}

TEST(test_missing_parent_directories_appear)
{
	monitor_path("a/b/list");
	assert_change_detected("mkdir a");
	assert_change_detected("mkdir a/b");
	assert_change_detected("echo 1 >a/b/list");
	assert_change_detected("mv a old");
	assert_change_ignored("echo 2 >old/b/list");
	assert_change_detected("mkdir -p a/b && echo 3 >a/b/list");
	assert_change_detected("rm -r a");
	assert_change_detected("mv old a");
	assert_change_detected("echo 4 >a/b/list");
}

TEST(test_symlink_chain)
{
	run_shell("mkdir etc run && echo 1 >run/a && echo 2 >run/b && ln -s \"$PWD/run/a\" run/link"
		  " && ln -s ../run/link etc/list");
	monitor_path("etc/list");
	assert_change_detected("echo 3 >run/a");
	assert_change_detected("echo 4 >run/new && mv run/new run/a");
	assert_change_detected("ln -sf b run/link");
	assert_change_ignored("echo 5 >run/a");
	assert_change_detected("rm run/b");
	assert_change_detected("echo 6 >run/b");
	assert_change_detected("ln -sf list etc/loop && mv etc/loop etc/list");
	assert_change_detected("ln -s ../run/a etc/new && mv -T etc/new etc/list");
}

/* A ConfigMap volume replaces the hidden link ..data, through which each file is linked. */
TEST(test_kubernetes_volume)
{
	run_shell("mkdir -p volume/..1 && cd volume && echo 1 >..1/list && ln -s ..1 ..data"
		  " && ln -s ..data/list list");
	monitor_path("volume");
	assert_change_ignored("mkdir volume/..2 && echo 2 >volume/..2/list");
	assert_change_detected("cd volume && ln -s ..2 ..new && mv -T ..new ..data");
	assert_change_ignored("rm -r volume/..1");
	assert_change_detected("echo 3 >volume/..2/list");
}

TEST(test_nested_directories)
{
	run_shell("mkdir lists external");
	monitor_path("lists/");
	assert_change_detected("mkdir -p lists/a/b");
	assert_change_detected("echo 1 >lists/a/b/list");
	assert_change_ignored("echo 1 >lists/a/.hidden && echo 1 >lists/a/b/list.bak");
	assert_change_detected("ln -s ../external lists/link");
	assert_change_detected("echo 1 >external/list");
	assert_change_detected("mv lists/a moved");
	assert_change_ignored("echo 2 >moved/b/list");
}

TEST(test_queue_overflow)
{
	run_shell("mkdir lists");
	monitor_path("lists");
	autoclose int limit_fd = open("/proc/sys/fs/inotify/max_queued_events", O_RDONLY);
	char limit[32] = "";

	assert_true(read(limit_fd, limit, sizeof(limit) - 1) > 0);
	run_shell("touch lists/.0");
	/* Each rename queues two events for ignored names. */
	for (long i = 0; i <= strtol(limit, nullptr, 10) / 2; i++)
		assert_int_equal(rename(pathf("lists/.%ld", i % 2), pathf("lists/.%ld", ~i & 1)),
				 0);
	run_shell("mkdir lists/new");
	assert_int_equal(run_monitor(MONITOR_SCAN_INTERVAL_MS / 2), 1);
	assert_change_detected("echo 1 >lists/new/list");
}

TEST(test_close_is_reported)
{
	run_shell("echo 1 >list");
	int fd = open_for_writing("list", O_TRUNC);

	monitor_path("list");
	assert_change_ignored("true");
	close(fd);
	assert_int_equal(run_monitor(MONITOR_DEBOUNCE_MS), 1);
}

TEST(test_writer_of_replaced_file_is_ignored)
{
	run_shell("echo 1 >list");
	autoclose int fd = open_for_writing("list", O_TRUNC);

	monitor_path("list");
	assert_change_detected("echo 2 >new && mv new list");
	write_line(fd);
	assert_change_ignored("true");
}

TEST(test_continuous_changes_are_reported)
{
	run_shell("echo 1 >list");
	monitor_path("list");
	autoclose int fd = open_for_writing("list", O_APPEND);

	for (int round = 0; round < 3; round++) {
		for (u64 elapsed = TICK_MS; elapsed <= MONITOR_MAX_DELAY_MS; elapsed += TICK_MS) {
			write_line(fd);
			assert_int_equal(run_monitor(TICK_MS), elapsed == MONITOR_MAX_DELAY_MS);
		}
	}
}

TEST(test_periodic_scan_finds_change_without_event)
{
	char events[4096];

	run_shell("echo 1 >list");
	monitor_path("list");
	run_shell("echo 22 >list");
	/* Discard the events, as for a write by another NFS client. */
	assert_true(read(monitor.watch_set.inotify_fd, events, sizeof(events)) > 0);
	assert_int_equal(run_monitor(MONITOR_SCAN_INTERVAL_MS), 0);
	assert_int_equal(run_monitor(MONITOR_DEBOUNCE_MS), 1);
}

static void check_polling_fallback(int *error, int code, const char *sysctl)
{
	*error = code;
	monitor_path("list");
	run_shell("echo 1 >list");
	assert_int_equal(run_monitor(2 * MONITOR_DEBOUNCE_MS), 1);
	assert_int_equal(notice_count, 1);
	assert_non_null(strstr(last_notice.text, sysctl));

	*error = 0;
	assert_int_equal(run_monitor(MONITOR_DEBOUNCE_MS), 0);
	assert_false(monitor.polling);
	assert_change_detected("echo 2 >list");
}

TEST(test_watch_limit_falls_back_to_polling)
{
	check_polling_fallback(&add_watch_error, ENOSPC, "fs.inotify.max_user_watches");
}

TEST(test_instance_limit_falls_back_to_polling)
{
	check_polling_fallback(&init_error, EMFILE, "fs.inotify.max_user_instances");
}

#define MONITOR_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MONITOR_TEST(test_file_is_rewritten_replaced_and_recreated),
		MONITOR_TEST(test_missing_parent_directories_appear),
		MONITOR_TEST(test_symlink_chain),
		MONITOR_TEST(test_kubernetes_volume),
		MONITOR_TEST(test_nested_directories),
		MONITOR_TEST(test_queue_overflow),
		MONITOR_TEST(test_close_is_reported),
		MONITOR_TEST(test_writer_of_replaced_file_is_ignored),
		MONITOR_TEST(test_continuous_changes_are_reported),
		MONITOR_TEST(test_periodic_scan_finds_change_without_event),
		MONITOR_TEST(test_watch_limit_falls_back_to_polling),
		MONITOR_TEST(test_instance_limit_falls_back_to_polling),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
