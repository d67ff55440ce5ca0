/* Loops whose body the verifier checks once, regardless of the iteration count. */
#pragma once

#include "shared/cache_lines.h"

enum {
	LOOP_CONTINUE,
	LOOP_BREAK,
};

/*
 * Calls callback(0, context), callback(1, context)... until one returns LOOP_BREAK or `count` calls
 * have been made.
 *
 * `context` is on the stack, and `callback` must not write to it: the Linux 6.1 verifier assumes
 * that it has its initial value in every iteration. Mutable state belongs in a map value.
 *
 * `callback` must name its unused parameters too: Linux 6.1 rejects the BTF of a function that has
 * an unnamed parameter.
 */
INLINE void bounded_loop(u32 count, long (*callback)(u32 index, void *context), void *context)
{
#ifdef __bpf__
	bpf_loop(count, callback, context, 0);
#else
	for (u32 index = 0; index < count; index++)
		if (callback(index, context) == LOOP_BREAK)
			break;
#endif
}
