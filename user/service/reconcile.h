/* Makes the filter match the configuration, the local lists and the cached feeds. */
#pragma once

#include "service/config.h"

/* What the service has applied. It persists from one reconcile_filter() call to the next. */
struct reconcile_state {
	u64 fingerprint; /* of the inputs of the active rules; 0 forces a load */
	u64 load_count;
	u32 failed_list_count; /* in the last load */
	/*
	 * For each configured interface, the device that it was last attached to, or 0. The service
	 * attaches to each device once, so it does not undo an operator's `detach`.
	 */
	u32 attached_ifindex[MAX_INTERFACES];
};

/* Returns true if an interface of `config` exists and the service has not attached to it. */
bool reconcile_has_new_interface(const struct config *config, const struct reconcile_state *state);
/*
 * Reloads the filter `name` if its inputs changed, attaches new interfaces and detaches those that
 * are no longer configured. It downloads nothing. Returns 0 or the first error, and an error for as
 * long as the last load has a failed list.
 */
int reconcile_filter(const char *name, const struct config *config, struct reconcile_state *state);
