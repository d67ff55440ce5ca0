/*
 * The maps and accessors that all programs use.
 *
 * user/kernel/map_descriptors.c has a row for each map in bpf/, which gives its scope. A later
 * version inherits the pinned maps, so a pinned map whose key, value or size changes needs a new
 * name.
 */
#pragma once

#include "parse/packet.h"
#include "shared/cache_lines.h"
#include "shared/settings.h"

const volatile struct settings program_settings SEC(".rodata.setup");
struct control control SEC(".data.control");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct counters);
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, LIST_SLOTS);
	__type(key, u32);
	__type(value, struct packet_counter);
} list_counters SEC(".maps");

/*
 * Returns the load-time constants. Their values are hidden from the compiler. The verifier knows
 * them, and removes the branches that they exclude.
 */
INLINE const struct settings *get_settings(void)
{
	const struct settings *constants = (const struct settings *)&program_settings;

	__asm__("" : "+r"(constants));
	return constants;
}

INLINE const volatile struct control *get_control(void)
{
	return &control;
}

/*
 * Returns a packet of `length` bytes for the linear data of `context`. The entry point's file
 * defines hook_context and DIRECTION.
 */
INLINE struct packet packet_from_context(hook_context *context, u32 length)
{
	return (struct packet){ context, (const u8 *)(long)context->data,
				(const u8 *)(long)context->data_end, length };
}

INLINE void packet_counter_add(struct packet_counter *counter, u32 length)
{
	counter->packets++;
	counter->bytes += length;
}

/* Adds a packet of `length` bytes to the verdict or event counter `counter`. */
INLINE void count_packet(enum counter counter, u32 length)
{
	struct counters *all_counters = bpf_map_lookup_elem(&counters, &(u32){ 0 });
	u64 index = counter;

	/* The Linux 6.1 verifier does not propagate a 32-bit bound to the 64-bit register. */
	if (!__builtin_constant_p(counter))
		barrier_var(index);
	if (all_counters && index < COUNTER_COUNT)
		packet_counter_add((struct packet_counter *)all_counters + index, length);
}
