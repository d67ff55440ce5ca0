#pragma once

#include <time.h>

#include "shared/types.h"

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

static inline u64 get_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Returns the time since boot, which is the clock that the BPF programs read. */
static inline u64 get_boot_time_ns(void)
{
	return get_clock_ns(CLOCK_BOOTTIME);
}

static inline u64 get_boot_time_ms(void)
{
	return get_boot_time_ns() / NS_PER_MS;
}
