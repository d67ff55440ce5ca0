/* Tells the operator where committed live edits do not have the effect that they suggest. */
#pragma once

#include "live/edits.h"

/*
 * The last live rule set of `policy` holds `edits`, and `shortened_bans` is as in struct
 * live_batch. Returns 1 if a key to delete was not a live entry and is blocked by another rule, and
 * otherwise 0.
 */
int report_live_edits(const struct policy *policy, const live_edit_vec *edits,
		      const live_edit_vec *shortened_bans);
