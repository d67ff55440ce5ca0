/* The packet counters. The member names are a public interface: bpftool prints them. */
#pragma once

#include "shared/layout.h"

/* Every packet increments exactly one verdict counter. */
#define VERDICT_COUNTERS(X)           \
	X(PASSED, passed)             \
	X(DROPPED_IPV4, dropped_ipv4) \
	X(DROPPED_IPV6, dropped_ipv6) \
	X(DROPPED_DNS, dropped_dns)   \
	X(DROPPED_TLS, dropped_tls)   \
	X(DROPPED_HTTP, dropped_http)

/* A packet may also increment any of the event counters. Append new counters at the end. */
#define EVENT_COUNTERS(X)                                                          \
	X(MALFORMED, malformed)		  /* could not be parsed, and passed */    \
	X(OVERRULED, overruled)		  /* address filter false positive */      \
	X(OVERRULED_NAME, overruled_name) /* name filter false positive */         \
	X(FLOWS_FULL, flows_full)	  /* a flow was evicted or not stored */   \
	X(ANSWERED_DNS, answered_dns)	  /* dropped_dns answered with NXDOMAIN */ \
	X(UNLOGGED, unlogged)		  /* a drop event was discarded */

#define COUNTERS(X) VERDICT_COUNTERS(X) EVENT_COUNTERS(X)

struct packet_counter {
	u64 packets;
	u64 bytes;
};

#define COUNTER_ID(id, member) id,
#define COUNTER_MEMBER(id, member) struct packet_counter member;

enum counter {
	COUNTERS(COUNTER_ID) COUNTER_COUNT,
	VERDICT_COUNT = MALFORMED,
};

/* Includes spare capacity: a later version can reuse a pinned map only if its size is unchanged. */
#define COUNTER_CAPACITY 16

struct [[gnu::aligned(COUNTER_CAPACITY * sizeof(struct packet_counter))]] counters {
	COUNTERS(COUNTER_MEMBER)
};

static_assert(COUNTER_COUNT <= COUNTER_CAPACITY, "the value size of the counters map is ABI");

INLINE struct packet_counter *get_packet_counter(struct counters *counters, enum counter counter)
{
	return (struct packet_counter *)counters + counter;
}

/*
 * Indexes into the list_counters map, which counts drops per list. A list keeps its slot across
 * loads, and a new list gets a slot that the active program does not write to.
 */
#define SLOT_PROBABLE 0
#define SLOT_LIVE 1
#define FIRST_LIST_SLOT 2
#define LIST_SLOTS (FIRST_LIST_SLOT + 2 * MAX_LISTS)
