#include "instance/statistics.h"

#include <xxhash.h>

enum slot_state {
	SLOT_FREE,
	SLOT_PREVIOUS, /* the active programs write to it */
	SLOT_KEPT,
	SLOT_NEW,
};

int direction_counters_open(struct direction_counters *counters, struct instance *instance,
			    enum direction direction)
{
	autoclose int fd = instance_open_map(
		instance, (struct map_selector){ MAP_COUNTERS, .direction = direction });
	int list_fd;

	*counters = (struct direction_counters){};
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	TRY(counters_read(fd, &counters->counters));
	list_fd = instance_open_map(
		instance, (struct map_selector){ MAP_LIST_COUNTERS, .direction = direction });
	if (list_fd < 0)
		return list_fd == -ENOENT ? 0 : list_fd;
	counters->has_list_counters = true;
	counters->list_counters_fd = list_fd;
	return 0;
}

int direction_counters_read_slot(const struct direction_counters *counters, u32 slot,
				 struct packet_counter *counter)
{
	*counter = (struct packet_counter){};
	return counters->has_list_counters ?
		       list_counter_read(counters->list_counters_fd, slot, counter) :
		       0;
}

void direction_counters_close(struct direction_counters *counters)
{
	if (exchange(counters->has_list_counters, false))
		close(counters->list_counters_fd);
}

u64 count_false_positives(const struct counters *counters)
{
	return counters->overruled.packets + counters->overruled_name.packets;
}

static u32 allocate_slot(const struct manifest *previous, u64 label_hash, u8 *states)
{
	u32 slot = FIRST_LIST_SLOT;

	vec_for_each(list, &previous->list_slots) {
		if (list->label_hash == label_hash && states[list->slot] == SLOT_PREVIOUS) {
			states[list->slot] = SLOT_KEPT;
			return list->slot;
		}
	}
	while (slot < LIST_SLOTS - 1 && states[slot] != SLOT_FREE)
		slot++;
	states[slot] = SLOT_NEW;
	return slot;
}

static int reset_new_slots(struct instance *instance, enum direction direction, const u8 *states,
			   struct manifest *manifest)
{
	__cleanup(direction_counters_close) struct direction_counters counters = {};

	TRY(direction_counters_open(&counters, instance, direction));
	manifest->initial_passed += counters.counters.passed.packets;
	manifest->initial_false_positives += count_false_positives(&counters.counters);
	for (u32 slot = 0; counters.has_list_counters && slot < LIST_SLOTS; slot++)
		if (states[slot] == SLOT_NEW)
			TRY(list_counter_clear(counters.list_counters_fd, slot));
	return 0;
}

int assign_counter_slots(struct instance *instance, const struct manifest *previous,
			 const list_vec *lists, struct manifest *manifest,
			 struct settings *settings)
{
	u8 states[LIST_SLOTS] = {};

	vec_for_each(list, &previous->list_slots)
		states[list->slot] = SLOT_PREVIOUS;
	for (size_t i = 0; i < lists->count; i++) {
		u64 label_hash = XXH3_64bits(lists->items[i].label, strlen(lists->items[i].label));

		settings->counter_slots[i] = allocate_slot(previous, label_hash, states);
		TRY(vec_push(&manifest->list_slots,
			     (struct list_slot){ settings->counter_slots[i], label_hash }));
	}
	TRY(reset_new_slots(instance, INGRESS, states, manifest));
	return reset_new_slots(instance, EGRESS, states, manifest);
}

const char *get_slot_label(const struct manifest *manifest, const list_vec *lists, u32 slot)
{
	if (slot == SLOT_LIVE)
		return "(live entries)";
	if (slot == SLOT_PROBABLE)
		return "(probable match)";
	for (size_t i = 0; i < min(manifest->list_slots.count, lists->count); i++)
		if (manifest->list_slots.items[i].slot == slot)
			return lists->items[i].label;
	return "(an earlier list)";
}
