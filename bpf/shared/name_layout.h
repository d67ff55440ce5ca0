/* The layout of the static name tables. */
#pragma once

#include "shared/filter_layout.h"

#define MAX_NAME_TEXT 253
#define MAX_LABELS 127

enum name_scope {
	SCOPE_SELF = 1,	      /* the name itself */
	SCOPE_SUBDOMAINS = 2, /* its subdomains */
	SCOPE_SUBTREE = SCOPE_SELF | SCOPE_SUBDOMAINS,
};

/* A label count and scope that at least one rule has. A lookup tries only such suffixes. */
struct name_shape {
	u8 labels;
	u8 scope; /* enum name_scope */
};

/*
 * A hash table of name records. The hash selects a bucket, and a directory of u32 gives the heap
 * word at which each bucket starts. The records of a bucket are contiguous; name.h describes their
 * format.
 */
struct name_set {
	struct filter filter; /* absent in the set of overrides */
	u32 buckets;	      /* bucket count; 0 if there is only the filter */
	u32 directory_cache_line;
	u32 heap_cache_line;
	u32 prefers_longest; /* the longest matching name decides, not the lowest value */
	u32 final_value;     /* no other record takes precedence over one with this value */
	u32 shape_count;
	struct name_shape shapes[MAX_LABELS * SCOPE_SUBTREE]; /* fewest labels first */
};

struct name_tables {
	struct name_set blocked;
	struct name_set overrides; /* for allow rules and exceptions; see enum name_override */
};

/* The number of names per packet that --fpr budgets for, such as a request target and a Host. */
#define NAMES_PER_PACKET 2
