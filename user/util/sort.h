#pragma once

#include "util/util.h"

/* Stable sort of `count` items by their upper 32 bits. */
int sort_by_upper_half(u64 *items, size_t count);

/* Stable sort of `count` records that start with an unsigned 128-bit key. */
int sort_by_wide_key(void *records, size_t count, size_t record_size);
