/* The `kernel` filter kind: one BPF_MAP_TYPE_BLOOM_FILTER map for each enum filter_role. */
#pragma once

#include "shared/cache_lines.h"

#ifdef __bpf__

struct bloom_map {
	__uint(type, BPF_MAP_TYPE_BLOOM_FILTER);
	__uint(max_entries, 1);
	__uint(value_size, sizeof(u64));
};

/* Placeholders: the loader substitutes the maps that it has populated. */
struct bloom_map bloom_ipv4 SEC(".maps");
struct bloom_map bloom_ipv6 SEC(".maps");
struct bloom_map bloom_ipv4_nets SEC(".maps");
struct bloom_map bloom_ipv6_nets SEC(".maps");
struct bloom_map bloom_names SEC(".maps");

INLINE bool kernel_bloom_may_contain(const struct tables *, const struct filter *filter, u64 hash)
{
	switch (filter->role) {
	case FILTER_IPV4_HOSTS:
		return !bpf_map_peek_elem(&bloom_ipv4, &hash);
	case FILTER_IPV6_HOSTS:
		return !bpf_map_peek_elem(&bloom_ipv6, &hash);
	case FILTER_IPV4_NETWORKS:
		return !bpf_map_peek_elem(&bloom_ipv4_nets, &hash);
	case FILTER_IPV6_NETWORKS:
		return !bpf_map_peek_elem(&bloom_ipv6_nets, &hash);
	default:
		return !bpf_map_peek_elem(&bloom_names, &hash);
	}
}

#else

INLINE bool kernel_bloom_may_contain(const struct tables *tables, const struct filter *filter,
				     u64 hash)
{
	return tables->peek_kernel_filter(tables->kernel_filter_fds[filter->role], hash);
}

#endif
