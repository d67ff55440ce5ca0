/*
 * Real lists use dozens of prefix lengths, and a probe for each would be slow. So ranges are split
 * into subranges, and each subrange is expanded into prefixes of the next longer level (controlled
 * prefix expansion).
 *
 * In exact mode, a subrange is an entire range, and its keys may cover more than the range.
 * Otherwise the subranges are the range's CIDR prefixes, which their keys cover exactly.
 */
#include "table/networks.h"

#include <math.h>

#include "shared/addresses.h"
#include "table/filter.h"

#define PREFIX_LENGTH_COUNT 129
/* Without exact tables, one false positive on a /8 would exceed most requested rates. */
#define MIN_IPV4_KEY_LENGTH 16

struct subrange_iterator {
	enum family family;
	bool exact;
	u32 max_length; /* in exact mode: the maximum key length */
	const struct segment *next, *end;
	bool is_inside_segment; /* part of the segment at `next` has been returned */

	struct range subrange;
	u32 length; /* the minimum length of its keys */
};

static struct subrange_iterator make_subrange_iterator(const struct table_builder *builder,
						       enum family family,
						       const segment_vec *segments)
{
	/* IPv4 keys then cover under 1% of all addresses in excess; a /64 is one IPv6 subnet. */
	u32 max_length = family == IPV4 ? min(bit_width(segments->count) + 8, 32) : 64;

	return (struct subrange_iterator){ family, builder->tables.exact, max_length,
					   segments->items,
					   .end = segments->items + segments->count };
}

/* Advances iterator->subrange and iterator->length. Returns false at the end. */
static bool advance_subrange(struct subrange_iterator *iterator)
{
	struct range remaining;

	if (iterator->next == iterator->end)
		return false;
	remaining = iterator->next->range;
	if (iterator->exact) {
		iterator->subrange = remaining;
		iterator->length =
			min(iterator->max_length,
			    range_get_first_prefix_length(
				    iterator->family,
				    (struct range){ 0, remaining.last - remaining.first }));
	} else {
		if (iterator->is_inside_segment)
			remaining.first = iterator->subrange.last + 1;
		iterator->length = range_get_first_prefix_length(iterator->family, remaining);
		if (iterator->family == IPV4)
			iterator->length = max(iterator->length, MIN_IPV4_KEY_LENGTH);
		iterator->subrange =
			range_from_prefix(iterator->family, remaining.first, iterator->length);
	}
	iterator->length = max(iterator->length, 1);
	iterator->is_inside_segment = iterator->subrange.last != remaining.last;
	iterator->next += !iterator->is_inside_segment;
	return true;
}

/*
 * Chooses the levels that minimise the number of keys plus `level_cost` per level, given the number
 * of subranges of each length up to `longest`. Writes them to `levels`, longest first, and returns
 * their number.
 */
static u32 find_cheapest_levels(const double *subrange_counts, u32 longest, double level_cost,
				u8 *levels)
{
	/* cost[n][last] covers the lengths up to `last` with at most n levels, ending at `last`. */
	double cost[MAX_LEVELS + 1][PREFIX_LENGTH_COUNT] = {};
	u8 previous[MAX_LEVELS + 1][PREFIX_LENGTH_COUNT] = {};
	u32 count = 0;

	for (u32 last = 1; last <= longest; last++)
		cost[0][last] = INFINITY;
	for (u32 n = 1; n <= MAX_LEVELS; n++) {
		for (u32 last = 1; last <= longest; last++) {
			double keys = 0, expansion = 1;

			cost[n][last] = INFINITY;
			for (u32 shorter = last; shorter--; expansion *= 2) {
				double total;

				keys += subrange_counts[shorter + 1] * expansion;
				total = cost[n - 1][shorter] + (keys ? keys + level_cost : 0);
				if (total <= cost[n][last]) {
					cost[n][last] = total;
					previous[n][last] = shorter;
				}
			}
		}
	}
	for (u32 n = MAX_LEVELS, last = longest; last; last = previous[n--][last])
		levels[count++] = last;
	return count;
}

void networks_choose_levels(struct table_builder *builder, enum family family,
			    const segment_vec *segments)
{
	struct address_tables *family_tables = &builder->tables.addresses[family];
	double subrange_counts[PREFIX_LENGTH_COUNT] = {}, total = 0;
	struct subrange_iterator iterator;
	u32 longest = 0;

	if (!segments->count)
		return;
	for (iterator = make_subrange_iterator(builder, family, segments);
	     advance_subrange(&iterator); total++) {
		subrange_counts[iterator.length]++;
		longest = max(longest, iterator.length);
	}
	/* Exact mode favours speed, so a level costs many keys. --fpr favours memory. */
	family_tables->level_count = find_cheapest_levels(
		subrange_counts, longest, iterator.exact ? 65536 + 2 * total : 16 + total / 32,
		family_tables->levels);
}

static int add_prefix_keys(const struct tables *tables, const struct subrange_iterator *iterator,
			   u64_vec *hashes)
{
	const struct address_tables *family_tables = &tables->addresses[iterator->family];
	u32 level = family_tables->level_count - 1, length;

	while (family_tables->levels[level] < iterator->length)
		level--;
	length = family_tables->levels[level];

	for (u128 address = iterator->subrange.first;; address++) {
		u64 hash = hash_prefix(&tables->key, iterator->family,
				       address_from_number(iterator->family, address), length);

		/* Small adjacent ranges can have the same key. */
		if (!hashes->count || hashes->items[hashes->count - 1] != hash)
			TRY(vec_push(hashes, hash));
		address = range_from_prefix(iterator->family, address, length).last;
		if (address >= iterator->subrange.last)
			return 0;
	}
}

int networks_build_filter(struct table_builder *builder, enum family family,
			  const segment_vec *segments, double rate)
{
	autovec u64_vec hashes = {};

	if (!segments->count)
		return 0;
	for (struct subrange_iterator iterator = make_subrange_iterator(builder, family, segments);
	     advance_subrange(&iterator);)
		TRY(add_prefix_keys(&builder->tables, &iterator, &hashes));
	return filter_build(builder, FILTER_IPV4_NETWORKS + family, hashes.items, hashes.count,
			    rate, &builder->tables.addresses[family].network_filter);
}
