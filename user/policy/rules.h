/* The lists of a load, and the rules that were read from them. */
#pragma once

#include "policy/rule_set.h"

struct list_info {
	char *label;	       /* the path or URL, without credentials */
	bool allows;	       /* given with --allow */
	origin_t first_origin; /* of line 1 */
	u32 lines;
	u64 entries;
	u64 skipped;
	u64 unreadable;
	u32 image_position; /* from 1 in an untrusted image, and otherwise 0 */
};

typedef VEC(struct list_info) list_vec;

/* How the programs match and answer. Zeroes are the defaults. */
struct match_options {
	double fpr; /* 0 for exact matching */
	u32 filter; /* enum filter_kind */
	u32 answers_dns;
};

struct rules {
	struct match_options
		preset; /* from a first image, until the load's options are merged in */
	struct rule_set block;
	struct rule_set allow; /* of allowlists, and until policy_finalize() the exceptions of other
				  lists */
	/* The private addresses and public suffixes of untrusted feeds, which are only reported. */
	struct rule_set ignored;
	list_vec lists;
};

/* Appends an empty list, and sets `list` to it. That pointer is valid until the next call. */
int lists_add(list_vec *lists, const char *label, bool allows, struct list_info **list);
/* Returns the index of the list that contains `origin`, or 0 if there are no lists. */
u32 find_list_index(const list_vec *lists, origin_t origin);
/*
 * An exception cancels the rules within its scope, a number below MAX_EXCEPTION_SCOPES. That is its
 * list, or for an allowlist in an untrusted image, that image.
 */
#define MAX_EXCEPTION_SCOPES (2 * MAX_LISTS)
u32 get_exception_scope(const list_vec *lists, origin_t origin);
/* Returns the scope of the untrusted image that contains a list, or else `list_index`. */
u32 get_image_scope(const list_vec *lists, u32 list_index);
void lists_free(list_vec *lists);

static inline int rules_add_list(struct rules *rules, const char *label, bool allows,
				 struct list_info **list)
{
	return lists_add(&rules->lists, label, allows, list);
}

/* Removes the names of a sorted set that add no scope to an earlier rule of the same list. */
void names_deduplicate(struct rule_set *set, const list_vec *lists);
/* Sorts `set`, and keeps each list's first rule for a single address or a name. */
int rule_set_sort_distinct(struct rule_set *set, const list_vec *lists);
/* Calls rule_set_sort_distinct() for rules->block and rules->allow. */
int rules_sort(struct rules *rules);
void rules_free(struct rules *rules);
