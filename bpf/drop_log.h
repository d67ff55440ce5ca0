/*
 * Writes drop events to a ring buffer. The consumer creates the ring buffer, so an instance without
 * a consumer uses no memory for one.
 */
#pragma once

#include "maps.h"
#include "parse/packet.h"
#include "shared/drop_event.h"
#include "shared/name.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, 65536); /* a multiple of any page size */
		});
} drop_log SEC(".maps");

/* Returns the index of the packet's interface. The entry point's file defines it. */
INLINE u32 get_ifindex(hook_context *context);

struct log_budget {
	u64 resets_at;
	u32 remaining;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct log_budget);
} log_budget SEC(".maps");

/* Returns whether this CPU's rate limit permits another event at time `now`, in nanoseconds. */
INLINE bool consume_log_budget(u64 now)
{
	struct log_budget *budget = bpf_map_lookup_elem(&log_budget, &(u32){ 0 });

	if (!budget)
		return false;
	if (now >= budget->resets_at)
		*budget = (struct log_budget){ now + 1000000000, MAX_DROP_EVENTS_PER_SECOND };
	if (!budget->remaining)
		return get_settings()->logs_every_drop;
	budget->remaining--;
	return true;
}

/*
 * Logs the drop of a packet of `length` bytes. `reason` is an enum counter, `slot` is the index in
 * list_counters, and `name` is nullptr for an address match. Returns 0.
 */
__noinline int log_drop(hook_context *context, u32 length, u32 reason, u32 slot,
			const struct name *name)
{
	u64 now = bpf_ktime_get_boot_ns(), head_size = min(length, DROP_HEAD_SIZE) - 1;
	void *ring = bpf_map_lookup_elem(&drop_log, &(u32){ 0 });
	struct drop_event *event;

	if (now > get_control()->log_expires_at || !ring)
		return 0;
	event = consume_log_budget(now) ? bpf_ringbuf_reserve(ring, sizeof(*event), 0) : nullptr;
	if (!event) {
		count_packet(UNLOGGED, length);
		return 0;
	}
	event->boot_time_ns = now;
	event->ifindex = get_ifindex(context);
	event->length = length;
	event->slot = slot;
	event->reason = reason;
	event->direction = DIRECTION;
	event->has_link_header = get_settings()->has_link_header;
	event->head_size = 0;
	barrier_var(head_size);
	if (head_size < DROP_HEAD_SIZE && !packet_copy(context, 0, event->head, head_size + 1))
		event->head_size = head_size + 1;
	event->name_length = name ? name->length : 0;
	if (name)
		__builtin_memcpy(event->name, __builtin_assume_aligned(get_name_text(name), 8),
				 sizeof(event->name));
	bpf_ringbuf_submit(event, 0);
	return 0;
}
