/* The parameters of an approximate membership filter, which the builder and the probes share. */
#pragma once

#include "shared/types.h"

enum filter_kind {
	FILTER_BLOCKED,
	FILTER_CLASSIC,
	FILTER_KERNEL,
	FILTER_CUCKOO,
	FILTER_QUOTIENT,
	FILTER_KINDS,
};

/* Each key type has its own filter, so that a small filter stays in the CPU cache. */
enum filter_role {
	FILTER_IPV4_HOSTS,
	FILTER_IPV6_HOSTS,
	FILTER_IPV4_NETWORKS,
	FILTER_IPV6_NETWORKS,
	FILTER_NAMES,
	FILTER_ROLES,
};

struct filter {
	u32 keys; /* key count; 0 if the filter is absent */
	u32 first_cache_line;
	u32 cache_line_count;
	u8 role;	   /* enum filter_role */
	u8 hashes;	   /* number of bits, buckets or runs that a probe reads */
	u8 width;	   /* of a fingerprint or a remainder, in bits */
	u64 cells;	   /* number of bits, buckets or quotients that a hash selects from */
	u64 slot_low_bits; /* cuckoo: mask with the lowest bit of each slot of a bucket */
};
