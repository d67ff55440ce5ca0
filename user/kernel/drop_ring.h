/* The consumer side of the drop log. */
#pragma once

#include "shared/drop_event.h"
#include "util/util.h"

/* Returns 0, or -errno to stop reading. */
typedef int drop_visitor(void *context, const struct drop_event *drop);

/* Zero-initialized, it is closed. */
struct drop_ring {
	struct ring_buffer *reader;
	int ring_fd, outer_fd;
	drop_visitor *visit;
	void *context;
};

/* Installs a new ring buffer in `outer_fd`, the programs' `drop_log` map. */
int drop_ring_open(struct drop_ring *ring, int outer_fd, drop_visitor *visit, void *context);
/* Waits up to `timeout_ms` for a drop, and calls the visitor for all that are queued. */
int drop_ring_read(struct drop_ring *ring, int timeout_ms);
void drop_ring_close(struct drop_ring *ring);
