/* The time at which edits were stored, and their age in this boot or a later one. */
#pragma once

#include "shared/types.h"

/* Within one boot an edit ages by boot time, which cannot be set; across boots, by the date. */
struct timestamp {
	u64 boot_id;
	u64 boot_ms;
	u64 realtime_ms;
};

struct timestamp get_timestamp(void);
/* Returns `now`, with a date that is advanced if `earlier` proves that the clock is behind. */
struct timestamp timestamp_correct(struct timestamp now, struct timestamp earlier);
u64 timestamp_get_age_ms(struct timestamp written_at, struct timestamp now);

/* Returns the Unix time of the boot in milliseconds. It changes only when the clock is set. */
static inline u64 timestamp_get_boot_epoch_ms(struct timestamp timestamp)
{
	return max(timestamp.realtime_ms, timestamp.boot_ms) - timestamp.boot_ms;
}

/* These two advance `*cursor` by 24 bytes. */
struct timestamp read_timestamp(const u8 **cursor);
void write_timestamp(u8 **cursor, struct timestamp timestamp);
