/* Decides when expired entries are worth a rebuild, which is what frees their memory. */
#pragma once

#include "live/edits.h"
#include "live/timestamp.h"
#include "shared/live_layout.h"

/* Schedules the next scan no later than the first expiry in `edits`. */
void expiry_schedule_scan(struct live_header *header, const live_edit_vec *edits);
bool expiry_is_scan_due(const struct live_header *header, struct timestamp now);
/*
 * Schedules the next scan. Returns whether at least `min_count` of `rules`, and at least a quarter,
 * have expired, so that the cost of rebuilds stays proportional to the number of edits.
 */
bool expiry_scan(struct live_header *header, const struct live_rules *rules, u64 min_count);
/* Returns whether the table's expiry times were computed with a clock that was behind. */
bool expiry_has_clock_advanced(const struct live_header *header, struct timestamp now);
