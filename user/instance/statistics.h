/* An instance's packet counters, and the assignment of counter slots to lists across loads. */
#pragma once

#include "instance/instance.h"
#include "instance/manifest.h"
#include "kernel/counters.h"

/* The counters of one direction. They are all zero if it has never been filtered. */
struct direction_counters {
	struct counters counters;
	bool has_list_counters;
	int list_counters_fd;
};

int direction_counters_open(struct direction_counters *counters, struct instance *instance,
			    enum direction direction);
int direction_counters_read_slot(const struct direction_counters *counters, u32 slot,
				 struct packet_counter *counter);
void direction_counters_close(struct direction_counters *counters);
/* Returns how many packets a filter matched and the exact tables then passed. */
u64 count_false_positives(const struct counters *counters);

/*
 * Gives each of `lists` the slot that it has in `previous`, or else a cleared slot that `previous`
 * does not use. It records them in `manifest` and `settings`, with the current counts.
 */
int assign_counter_slots(struct instance *instance, const struct manifest *previous,
			 const list_vec *lists, struct manifest *manifest,
			 struct settings *settings);
/* Returns the label of the list that is counted in `slot`, or a description of what is. */
const char *get_slot_label(const struct manifest *manifest, const list_vec *lists, u32 slot);
