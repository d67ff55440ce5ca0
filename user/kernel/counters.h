/* Access to the per-CPU maps `counters` and `list_counters`. */
#pragma once

#include "shared/counters.h"
#include "util/util.h"

extern const char *const counter_names[COUNTER_COUNT];

/* These read the map `fd`, and sum over the CPUs. */
int counters_read(int fd, struct counters *counters);
int list_counter_read(int fd, u32 slot, struct packet_counter *counter);

int list_counter_clear(int fd, u32 slot);
