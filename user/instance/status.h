/* The state of an instance, for `status` and the metrics. */
#pragma once

#include <net/if.h>
#include <time.h>

#include "feed/history.h"
#include "instance/list_failure.h"
#include "kernel/attach_mode.h"
#include "kernel/counters.h"
#include "policy/rules.h"
#include "shared/settings.h"
#include "table/builder.h"

struct interface_status {
	char name[IF_NAMESIZE];
	enum attach_mode mode;
	bool egress;
};

struct list_status {
	struct list_info list;
	struct packet_counter dropped[DIRECTIONS];
};

struct failed_update {
	struct path label; /* of the feed */
	struct update_error error;
};

struct status {
	struct counters counters[DIRECTIONS];
	VEC(struct interface_status) interfaces;
	VEC(struct list_status) lists;
	list_failure_vec failures;
	VEC(struct failed_update) failed_updates;
	string_vec spared; /* a line for each exemption by the lock-out guard */
	time_t loaded_at;
	u64 entries;
	u64 live_entries;
	u64 memory; /* in bytes, of all kernel maps */

	enum filter_kind filter;
	bool exact;
	struct filter_stats filter_stats[FILTER_ROLES];
	double expected_rate; /* of false positives, for an unlisted packet */
	double observed_rate; /* the same, measured since the load; only with exact matching */

	bool egress;					    /* the instance has egress counters */
	struct packet_counter dropped_probable[DIRECTIONS]; /* unconfirmed, so of no known list */
	struct packet_counter dropped_live[DIRECTIONS];
};

/* Fills a zeroed `status`. It only reads. Returns -ENOENT if the instance `name` does not exist. */
int query_status(const char *name, struct status *status);
void status_free(struct status *status);
