/* The record that the programs write to the drop log ring buffer. */
#pragma once

#include "shared/settings.h"

#define DROP_HEAD_SIZE 192
/* The rate limit, per CPU. */
#define MAX_DROP_EVENTS_PER_SECOND 1000

struct drop_event {
	u64 boot_time_ns;
	u32 ifindex;
	u32 length;
	u16 slot;     /* index into list_counters */
	u8 reason;    /* enum counter */
	u8 direction; /* enum direction */
	u8 has_link_header;
	u8 head_size;
	u8 name_length;
	u8 head[DROP_HEAD_SIZE]; /* the first bytes of the packet; the consumer parses them */
	alignas(8) u8 name[256];
};
