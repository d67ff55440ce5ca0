#include "table/ranges.h"

#include "shared/ranges.h"

/* The ranges and the gaps between them, which together cover the address space. */
struct partition {
	VEC(u128) ends;
	VEC(u16) values;
};

static void partition_free(struct partition *partition)
{
	vec_free(&partition->ends);
	vec_free(&partition->values);
}

/* NOLINTBEGIN(*NullDereference): the caller has reserved capacity. */
static void partition_add(struct partition *partition, u128 end, u16 value)
{
	partition->ends.items[partition->ends.count++] = end;
	partition->values.items[partition->values.count++] = value;
}
/* NOLINTEND(*NullDereference) */

static int partition_address_space(enum family family, const segment_vec *segments,
				   struct partition *partition)
{
	size_t max_count = 2 * segments->count + 1;
	u128 next = 0;

	TRY(vec_reserve(&partition->ends, max_count));
	TRY(vec_reserve(&partition->values, max_count));
	vec_for_each(segment, segments) {
		if (segment->range.first > next)
			partition_add(partition, segment->range.first - 1, NO_RANGE);
		partition_add(partition, segment->range.last, segment->value);
		next = segment->range.last + 1;
	}
	if (next - 1 != get_family_max_address(family))
		partition_add(partition, get_family_max_address(family), NO_RANGE);
	return 0;
}

/*
 * Appends the tree level in which each key is the last of `span` range ends. The final end, which
 * is the highest address, pads the level.
 */
static int build_tree_level(struct table_builder *builder, enum family family,
			    const struct partition *partition, u64 span, u32 *first_cache_line)
{
	u32 fanout = get_tree_fanout(family);
	u64 nodes = div_round_up(partition->ends.count, span * fanout);
	union cache_line *cache_lines;

	TRY(table_builder_add_cache_lines(builder, nodes, &cache_lines, first_cache_line));
	for (u64 key = 0; key < nodes * fanout; key++) {
		u128 end = partition->ends.items[min((key + 1) * span, partition->ends.count) - 1];

		if (family == IPV4)
			((u32 *)cache_lines)[key] = end;
		else
			((struct address *)cache_lines)[key] = address_from_number(IPV6, end);
	}
	return 0;
}

int ranges_build(struct table_builder *builder, enum family family, const segment_vec *segments,
		 struct range_table *table)
{
	__cleanup(partition_free) struct partition partition = {};
	u32 fanout = get_tree_fanout(family);
	union cache_line *values;
	u64 span = 1;

	if (!segments->count)
		return 0;
	TRY(partition_address_space(family, segments, &partition));

	while (span * fanout < partition.ends.count)
		span *= fanout;
	for (; span; span /= fanout) {
		if (table->depth == MAX_TREE_DEPTH)
			return fail(-E2BIG,
				    "%zu address ranges exceed the maximum search tree depth of %d",
				    segments->count, MAX_TREE_DEPTH);
		TRY(build_tree_level(builder, family, &partition, span,
				     &table->first_cache_line[table->depth++]));
	}
	TRY(table_builder_add_cache_lines(
		builder, div_round_up(partition.values.count, RANGE_VALUES_PER_CACHE_LINE), &values,
		&table->first_value_cache_line));
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it is never empty */
	memcpy(values, partition.values.items, partition.values.count * sizeof(u16));
	return 0;
}
