/* Random numbers, ranges and keys. They come from random(), so srandom() makes them repeatable. */
#pragma once

#include "policy/key.h"

#define IPV4_ADDRESS(a, b, c, d) ((u32)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define IPV6_ADDRESS(first_group) ((u128)(first_group) << 112)

/* Returns a number below 2^`bit_count`, for a `bit_count` from 0 to 128. */
static inline u128 generate_bits(u32 bit_count)
{
	u128 number = 0;

	for (int i = 0; i < 5; i++)
		number = number << 31 | random();
	return bit_count ? number >> (128 - bit_count) : 0;
}

/* Returns a range, or equally often one address, that starts at `base` with random low bits. */
static inline struct range generate_range(enum family family, u128 base, u32 low_bit_count)
{
	u128 first = base ^ generate_bits(low_bit_count);
	u128 length = random() % 2 ? generate_bits(random() % (low_bit_count + 1)) : 0;

	return (struct range){ first, first + min(length, get_family_max_address(family) - first) };
}

static inline struct key make_range_key(enum family family, struct range range)
{
	return (struct key){ (enum key_kind)family, .range = range };
}

static inline struct key make_address_key(enum family family, u128 address)
{
	return make_range_key(family, (struct range){ address, address });
}

static inline struct key make_name_key(const char *name, enum name_scope scope)
{
	struct key key = { KEY_NAME, .scope = scope };

	key.name_length = stpcpy(key.name, name) - key.name;
	return key;
}

#define CLUSTER_COUNT 4

/*
 * Returns one of 12 addresses around the base of a cluster. Cluster 0 wraps around to both ends of
 * the family, 1 and 2 cross the start and the end of a local block, and 3 is public.
 */
static inline u128 generate_clustered_address(enum family family, u32 cluster_index)
{
	static const u128 bases[FAMILIES][CLUSTER_COUNT] = {
		[IPV4] = { 0, IPV4_ADDRESS(10, 0, 0, 0), IPV4_ADDRESS(192, 169, 0, 0),
			   IPV4_ADDRESS(203, 0, 113, 0) },
		[IPV6] = { 0, IPV6_ADDRESS(0xfc00), IPV6_ADDRESS(0xfec0), IPV6_ADDRESS(0x2001) },
	};

	return (bases[family][cluster_index] + random() % 12 - 6) & get_family_max_address(family);
}

static inline struct key generate_name_key(void)
{
	static const char *const labels[] = { "a.", "b.", "ab." };
	char name[32], *end = name;

	for (long label_count = random() % 4; label_count; label_count--)
		end = stpcpy(end, labels[random() % ARRAY_SIZE(labels)]);
	stpcpy(end, random() % 2 ? "example" : "xexample");
	return make_name_key(name, 1 + random() % SCOPE_SUBTREE);
}

/* Returns a key of any type from a small space, so that keys often repeat, nest and overlap. */
static inline struct key generate_key(void)
{
	enum family family = random() % FAMILIES;
	u32 cluster_index = random() % CLUSTER_COUNT;
	u128 start = generate_clustered_address(family, cluster_index), end = start;

	if (random() % 4 == 0)
		return generate_name_key();
	if (random() % 8 == 0)
		cluster_index = random() % CLUSTER_COUNT;
	if (random() % 3)
		end = generate_clustered_address(family, cluster_index);
	/* Otherwise most ranges of cluster 0 would span the family, and hide all other rules. */
	if (!cluster_index && (start ^ end) >> 4 && random() % 8)
		end = start;
	return make_range_key(family, (struct range){ min(start, end), max(start, end) });
}
