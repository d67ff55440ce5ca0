/* Streams the drops of an instance. */
#pragma once

#include <signal.h>

#include "shared/drop_event.h"

struct drop_listener {
	int (*on_drop)(void *context, const struct drop_event *drop, const char *list_label);
	/* Called after each batch, with the number of drops that were omitted since the last call.
	 */
	int (*on_batch_end)(void *context, u64 omitted_count);
	void *context;
	const volatile sig_atomic_t *should_stop;
};

/* Returns when `*should_stop` is set or the instance `name` is removed, or with an error. */
int drop_log_listen(const char *name, const struct drop_listener *listener);
