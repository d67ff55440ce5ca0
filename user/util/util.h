/* Cleanup attributes, transfer of ownership, and small helpers. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/types.h"

/* Aligned to 4 bytes, so that arrays of rules have no padding. */
typedef unsigned __int128 u128 __attribute__((aligned(4)));

#define __cleanup(function) __attribute__((cleanup(function)))
#define autofree __cleanup(free_pointer)
#define autoclose __cleanup(close_fd)

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Defines release_pointer(), for __cleanup() on a `type` that `release` frees. */
#define DEFINE_CLEANUP(type, release)                               \
	static inline void release##_pointer(typeof(type) *pointer) \
	{                                                           \
		if (*pointer)                                       \
			release(*pointer);                          \
	}

/* Assigns `value` to `variable`, and evaluates to the previous value. */
#define exchange(variable, value)                        \
	({                                               \
		typeof(variable) previous_ = (variable); \
		(variable) = (value);                    \
		previous_;                               \
	})
#define take_pointer(pointer) exchange(pointer, nullptr)
#define take_fd(fd) exchange(fd, -1)

/* Returns the number of bits needed to represent `number`. */
static inline u32 bit_width(u64 number)
{
	return 64 - __builtin_clzg(number, 64);
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}
