/* Delays for scheduling. All times in the service are CLOCK_BOOTTIME milliseconds. */
#pragma once

#include "util/clock.h"
#include "util/random.h"
#include "util/util.h"

constexpr u64 SECOND_MS = 1000;
constexpr u64 TIME_NEVER = UINT64_MAX;

/* Returns `delay` plus up to 10% at random, so that the hosts of a fleet do not synchronize. */
static inline u64 add_jitter(u64 delay)
{
	return delay + get_random_u64() % (delay / 10 + 1);
}

/* Returns `initial_delay` doubled for each failure after the first, capped, and with jitter. */
static inline u64 compute_backoff(u32 failure_count, u64 initial_delay, u64 max_delay)
{
	u64 delay = initial_delay << min(failure_count - 1, 24);

	return add_jitter(min(delay, max_delay));
}
