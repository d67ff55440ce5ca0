/* Changes the live entries of an instance, in one transaction, and reports the effect. */
#pragma once

#include "live/record.h"

/*
 * Applies `records`, which all have the same action and no exclusions. `force` overrides the guard.
 * Returns 1 if a key to delete was not a live entry and is blocked by another rule, 0, or -errno.
 */
int instance_edit_live_entries(const char *name, const byte_vec *records, bool force);
/*
 * Frees the memory of expired entries, records that they have expired, and stores the edits that a
 * full disk has kept out of the journal. With nothing to do, or no instance, it returns 0 at once
 * and takes no lock, so it can be called periodically.
 */
int instance_maintain_live_entries(const char *name);
