/* Access to the static tables: an array map in BPF, and plain memory on the host. */
#pragma once

#include "shared/layout.h"

union cache_line {
	u8 bytes[CACHE_LINE_SIZE];
	u16 words16[CACHE_LINE_SIZE / 2];
	u32 words32[CACHE_LINE_SIZE / 4];
	u64 words[CACHE_LINE_SIZE / 8];
};

#ifdef __bpf__

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* A placeholder: the loader substitutes the map that it has populated. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, CACHE_LINE_SIZE);
} cache_lines SEC(".maps");

/* Returns cache line `index`, or nullptr if it is out of range. The kernel inlines the lookup. */
INLINE const union cache_line *get_cache_line(const struct tables *, u32 index)
{
	return bpf_map_lookup_elem(&cache_lines, &index);
}

#else

INLINE const union cache_line *get_cache_line(const struct tables *tables, u32 index)
{
	return index < tables->cache_line_count ?
		       (const union cache_line *)tables->cache_lines + index :
		       nullptr;
}

#endif
