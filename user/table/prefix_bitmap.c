#include "table/prefix_bitmap.h"

#include "shared/prefix_bitmap.h"

/* log2 of the bitmap bits per prefix, chosen so that false positives are rare. */
#define IPV4_EXTRA_INDEX_BITS 7
#define IPV6_EXTRA_INDEX_BITS 5
#define MIN_INDEX_BITS 9
#define MAX_INDEX_BITS 24
/* Registries allocate blocks shorter than this, so most traffic would share such prefixes. */
#define MIN_IPV6_PREFIX_LENGTH 24
#define MAX_IPV6_PREFIXES 16384

struct bitmap_geometry {
	u32 length;	/* of the prefixes */
	u32 index_bits; /* 0 for no bitmap */
};

static struct bitmap_geometry choose_ipv4_geometry(const segment_vec *networks)
{
	u32 length = min(max(bit_width(networks->count) + IPV4_EXTRA_INDEX_BITS, MIN_INDEX_BITS),
			 MAX_INDEX_BITS);

	return (struct bitmap_geometry){ length, length };
}

/*
 * IPv6 prefixes are too sparse to be an index, so they are hashed. Chooses the longest prefix
 * length at which the number of prefixes stays within a budget.
 */
static struct bitmap_geometry choose_ipv6_geometry(const segment_vec *networks)
{
	u64 budget = min(4 * networks->count + 4096, MAX_IPV6_PREFIXES);

	for (u32 length = 64; length >= MIN_IPV6_PREFIX_LENGTH && networks->count < budget;
	     length--) {
		u128 prefixes = 0;

		vec_for_each(network, networks)
			prefixes += (network->range.last >> (128 - length)) -
				    (network->range.first >> (128 - length)) + 1;
		if (prefixes <= budget)
			return (struct bitmap_geometry){ length, max(bit_width(prefixes) +
									     IPV6_EXTRA_INDEX_BITS,
								     MIN_INDEX_BITS) };
	}
	return (struct bitmap_geometry){};
}

static void add_network(const struct prefix_bitmap *bitmap, u8 *bits, enum family family,
			struct range range)
{
	u64 last = address_from_number(family, range.last).high & bitmap->prefix_mask;

	for (u64 prefix = address_from_number(family, range.first).high & bitmap->prefix_mask;;
	     prefix -= bitmap->prefix_mask) {
		u64 bit = prefix_bitmap_get_bit_index(bitmap, prefix);

		bits[bit / 8] |= 1 << bit % 8;
		if (prefix == last)
			return;
	}
}

int prefix_bitmap_build(struct table_builder *builder, enum family family,
			const segment_vec *networks, struct prefix_bitmap *bitmap)
{
	struct bitmap_geometry geometry = {};
	union cache_line *cache_lines;

	if (networks->count)
		geometry = family == IPV4 ? choose_ipv4_geometry(networks) :
					    choose_ipv6_geometry(networks);
	if (!geometry.index_bits)
		return 0;
	*bitmap = (struct prefix_bitmap){ .prefix_mask = ~0ULL << (64 - geometry.length),
					  .multiplier = family == IPV4 ?
								1 :
								builder->tables.key.multiplier1,
					  .shift = 64 - geometry.index_bits };
	TRY(table_builder_add_cache_lines(builder, (1U << geometry.index_bits) / CACHE_LINE_BITS,
					  &cache_lines, &bitmap->first_cache_line));
	vec_for_each(network, networks)
		add_network(bitmap, cache_lines->bytes, family, network->range);
	return 0;
}
