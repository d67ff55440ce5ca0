/* The BPF_MAP_TYPE_BLOOM_FILTER maps behind filters of the kind FILTER_KERNEL. */
#pragma once

#include "shared/filter_layout.h"
#include "util/vec.h"

/* Creates the map of a non-empty `filter` and inserts `keys`. Returns a descriptor, or -errno. */
int bloom_map_create(const struct filter *filter, const u64_vec *keys);
bool bloom_map_may_contain(int fd, u64 hash);
