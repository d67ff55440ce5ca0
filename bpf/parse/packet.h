/* The parsers' view of a packet, independent of the hook or test that supplies it. */
#pragma once

#include "shared/word.h"

struct packet {
	void *context;
	/* The linear data. It contains the headers; the payload may continue in fragments. */
	const u8 *data;
	const u8 *data_end;
	u32 length; /* including fragments */
};

/*
 * Copies `size` (> 0) bytes at packet offset `offset` to `to`, from the linear data or from
 * fragments. Returns 0, or nonzero if the packet is too short. The entry point's file defines it.
 */
INLINE long packet_copy(void *context, u32 offset, void *to, u32 size);

/* Returns min(size, limit) for `size` > 0, in a form whose bounds every verifier can track. */
INLINE u64 clamp_copy_size(u32 size, u32 limit)
{
	u64 last = size - 1;

	barrier_var(last);
	last = min(last, limit - 1);
	barrier_var(last);
	return last + 1;
}

/*
 * Returns `value` with its bounds erased for the verifier, which would otherwise check the
 * following code once per distinct bound. `unknown` is any value that the verifier cannot predict.
 */
INLINE u32 erase_bounds(u32 value, u32 unknown)
{
	value ^= unknown;
	barrier_var(value);
	return value ^ unknown;
}

enum parse_result {
	PARSE_OK,
	PARSE_OTHER, /* well formed, but not a protocol that is inspected */
	PARSE_MALFORMED,
};
