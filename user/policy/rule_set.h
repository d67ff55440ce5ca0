/* Rules of one kind, in an array for each type of key. search.h has the queries. */
#pragma once

#include "policy/exclusions.h"
#include "policy/interval_tree.h"

/*
 * Identifies a rule. For lists it is the line number, counted through all lists of a load, so the
 * rule with the lower origin came first on the command line.
 */
typedef u32 origin_t;

/* The address in the upper half and the origin in the lower, so that it sorts as an integer. */
typedef u64 ipv4_rule;

static inline ipv4_rule ipv4_rule_pack(u32 address, origin_t origin)
{
	return (u64)address << 32 | origin;
}

static inline u32 ipv4_rule_get_address(ipv4_rule rule)
{
	return rule >> 32;
}

static inline origin_t ipv4_rule_get_origin(ipv4_rule rule)
{
	return (origin_t)rule;
}

struct ipv6_rule {
	u128 address;
	origin_t origin;
};

struct range_rule {
	struct range range;
	origin_t origin;
};

struct name_rule {
	u32 text; /* offset in name_text; normalised as in struct key, but not terminated */
	origin_t origin;
	u16 length;
	u16 scope; /* enum name_scope */
	u32 hash;  /* set by names_sort() */
};

typedef VEC(struct ipv6_rule) ipv6_rule_vec;
typedef VEC(struct range_rule) range_rule_vec;
typedef VEC(struct name_rule) name_rule_vec;

/* Rules may repeat and overlap. */
struct rule_set {
	u64_vec ipv4; /* single addresses, as ipv4_rule */
	ipv6_rule_vec ipv6;
	range_rule_vec ranges[FAMILIES];
	name_rule_vec names;
	byte_vec name_text;
	/* The addresses that `ranges` apply to. A segment's value is an index in `ranges`. */
	struct interval_tree range_trees[FAMILIES];
};

/* The members of a rule set, for a struct array_layout. */
#define RULE_SET_ARRAYS(set)                                                                       \
	ARRAY_DESCRIPTOR((set).ipv4), ARRAY_DESCRIPTOR((set).ipv6), ARRAY_DESCRIPTOR((set).names), \
		ARRAY_DESCRIPTOR((set).name_text), RANGE_ARRAYS(set, IPV4),                        \
		RANGE_ARRAYS(set, IPV6)
#define RANGE_ARRAYS(set, family)                                     \
	ARRAY_DESCRIPTOR((set).ranges[family]),                       \
		ARRAY_DESCRIPTOR((set).range_trees[family].segments), \
		ARRAY_DESCRIPTOR((set).range_trees[family].max_indexes)

/* Appends a rule. A range is not searchable until rule_set_add_segments() has been called for it.
 */
int rule_set_add(struct rule_set *set, const struct key *key, origin_t origin);
/* Reserves `length` more bytes in set->name_text, whose offsets have 32 bits. */
int rule_set_reserve_name_text(struct rule_set *set, size_t length);
/* Appends all rules of `source`, with `origin_shift` added to each origin. */
int rule_set_append(struct rule_set *set, const struct rule_set *source, origin_t origin_shift);

/* Appends set->ranges[family] item `index`, minus `exclusions`, to `segments`. */
int rule_set_add_segments(const struct rule_set *set, enum family family, size_t index,
			  const struct exclusions *exclusions, segment_vec *segments);
/* Appends `rule` to `set` so that it applies only to `extent`, a part of its range. */
int rule_set_add_extent(struct rule_set *set, enum family family, struct range_rule rule,
			struct range extent);
/* Sorts single addresses and names, with equal keys in their order, and builds the range trees. */
int rule_set_sort(struct rule_set *set);

bool rule_set_is_empty(const struct rule_set *set);
void rule_set_free(struct rule_set *set);
