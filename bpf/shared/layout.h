/*
 * The static tables of one generation. They are all stored in one array of cache lines, and these
 * structures give their offsets and sizes. In BPF they are constants, so the verifier removes the
 * code for tables that a generation does not use.
 */
#pragma once

#include "shared/filter_layout.h"
#include "shared/hash.h"
#include "shared/name_layout.h"

/* 1 in xdp_lean.bpf.c. */
#ifndef LEAN
#define LEAN 0
#endif

#define MAX_LISTS 2000
#define MAX_LEVELS 32
#define MAX_TREE_DEPTH 15

/* The result of a lookup. A value from 0 to MAX_LISTS - 1 is the index of the matching list. */
enum match {
	MATCH_ALLOWED = -3,	   /* an allow rule matches, which overrides all others */
	MATCH_FALSE_POSITIVE = -2, /* filter hit that the exact table rejected */
	MATCH_NONE = -1,
	MATCH_PROBABLE = MAX_LISTS, /* unconfirmed filter hit; the list is unknown */
	MATCH_LIVE,		    /* a live ban */
	MATCH_COUNT,		    /* the number of values that cause a drop */
};

/* The values of name_tables.overrides, besides the index of a list that blocks the name. */
enum name_override {
	OVERRIDE_UNLISTED = MAX_LISTS, /* no list blocks the name, but a live ban can */
	OVERRIDE_ALLOWED,
};

/* The exact table of single addresses: see hosts.h. */
struct host_table {
	u32 first_cache_line;
	u32 bucket_count; /* excluding the overflow buckets at the end */
	u32 list_bits;
};

/* A search tree over the ranges that partition the address space: see ranges.h. */
struct range_table {
	u32 depth;			      /* 0 if the table is empty */
	u32 first_cache_line[MAX_TREE_DEPTH]; /* of each tree level, root first */
	u32 first_value_cache_line;
};

/* The values of address_tables.exemptions, from the strongest exemption to the weakest. */
enum exemption {
	EXEMPT_ALLOWED,	  /* exempt from all rules */
	EXEMPT_PROTECTED, /* a gateway or resolver: exempt from address lists and bans */
	EXEMPT_LOCAL,	  /* exempt from the lists and their false positives, but not from bans */
	EXEMPT_NONE,
};

/*
 * A bitmap with a bit set for each prefix of one length that overlaps a listed network. It rejects
 * most addresses with one multiplication, whereas the network filter needs a hash per level.
 */
struct prefix_bitmap {
	u64 prefix_mask;
	u64 multiplier; /* 1 if the prefix itself is the index */
	u32 shift;	/* 0 if there is no bitmap */
	u32 first_cache_line;
};

struct address_tables {
	struct filter host_filter;
	struct host_table hosts;

	struct prefix_bitmap prefix_bitmap;
	/* The levels: the prefix lengths that the network filter is keyed on, longest first. */
	u32 level_count;
	u8 levels[MAX_LEVELS];
	struct filter network_filter;
	struct range_table networks;

	struct range_table exemptions;
};

struct tables {
	/*
	 * Host only: the cache line array, and access to the FILTER_KERNEL maps. The unions give
	 * the pointers their BPF size on 32-bit hosts.
	 */
	union {
		const void *cache_lines;
		u64 cache_lines_padding;
	};
	union {
		bool (*peek_kernel_filter)(int map_fd, u64 hash);
		u64 peek_kernel_filter_padding;
	};
	s32 kernel_filter_fds[FILTER_ROLES];

	u32 cache_line_count;
	u8 filter_kind; /* enum filter_kind */
	bool exact;	/* whether filter hits are confirmed in the exact tables */
	struct hash_key key;
	struct address_tables addresses[FAMILIES];
	struct name_tables names;
};
