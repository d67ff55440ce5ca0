#include "instance/drop_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "instance/statistics.h"
#include "instance/view.h"
#include "kernel/drop_ring.h"
#include "util/clock.h"

#define POLL_INTERVAL_MS 250
/* The programs stop logging this long after a listener is killed. */
#define LEASE_NS (3 * NS_PER_SECOND)

struct drop_log {
	const struct drop_listener *listener;
	struct instance_view view;
	struct drop_ring ring;
	u64 unlogged_count;
};

static void drop_log_close(struct drop_log *log)
{
	if (log->ring.reader)
		log->view.instance.control->log_expires_at = 0;
	drop_ring_close(&log->ring);
	view_close(&log->view);
}

static int open_view(struct instance_view *view, const char *name)
{
	return view_open(view, name, VIEW_WRITABLE_CONTROL | VIEW_MANIFEST | VIEW_POLICY);
}

/* A load can change the counter slots of the lists. After a detach, the last view stays in use. */
static int follow_generation(struct drop_log *log)
{
	const struct instance *instance = &log->view.instance;
	int err;

	if (instance->control->generation <= instance->generation)
		return 0;

	__cleanup(view_close) struct instance_view view = {};

	err = open_view(&view, instance->name);
	if (!err)
		view = exchange(log->view, view);
	return err == -ENOENT ? 0 : err;
}

static int forward_drop(void *context, const struct drop_event *drop)
{
	struct drop_log *log = context;

	TRY(follow_generation(log));
	return log->listener->on_drop(log->listener->context, drop,
				      get_slot_label(&log->view.manifest,
						     &log->view.snapshot.policy.rules.lists,
						     drop->slot));
}

static int update_unlogged_count(struct drop_log *log)
{
	u64 count = 0;

	for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
		__cleanup(direction_counters_close) struct direction_counters counters = {};

		TRY(direction_counters_open(&counters, &log->view.instance, direction));
		count += counters.counters.unlogged.packets;
	}
	log->unlogged_count = max(log->unlogged_count, count);
	return 0;
}

static int read_batch(struct drop_log *log)
{
	u64 previous_count = log->unlogged_count;

	log->view.instance.control->log_expires_at = get_boot_time_ns() + LEASE_NS;
	TRY(drop_ring_read(&log->ring, POLL_INTERVAL_MS));
	TRY(update_unlogged_count(log));
	return log->listener->on_batch_end(log->listener->context,
					   log->unlogged_count - previous_count);
}

/* A ring buffer has one consumer. Returns the descriptor that holds the claim; nothing waits for
 * it. */
static int claim_log(const struct instance *instance)
{
	autoclose int fd = open(instance->run_directory.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
		return take_fd(fd);
	if (errno == EWOULDBLOCK)
		return fail(-EBUSY,
			    "another `bloomwall log` is listening; share its output, or end it");
	return fail(-errno, "cannot lock %s: %m", instance->run_directory.text);
}

/* The last detach removes the run directory. */
static bool is_removed(int directory_fd)
{
	struct stat status;

	return fstat(directory_fd, &status) || !status.st_nlink;
}

int drop_log_listen(const char *name, const struct drop_listener *listener)
{
	autoclose int claim_fd = -1, outer_fd = -1;
	__cleanup(drop_log_close) struct drop_log log = { .listener = listener };

	TRY(open_view(&log.view, name));
	claim_fd = TRY(claim_log(&log.view.instance));
	outer_fd = TRY(instance_open_map(&log.view.instance,
					 (struct map_selector){ .kind = MAP_DROP_LOG }));
	TRY(update_unlogged_count(&log));
	TRY(drop_ring_open(&log.ring, outer_fd, forward_drop, &log));
	while (!*listener->should_stop && !is_removed(claim_fd))
		TRY(read_batch(&log));
	return read_batch(&log);
}
