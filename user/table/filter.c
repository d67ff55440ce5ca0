#include "table/filter.h"

#include <math.h>

#include "shared/filter_bits.h"
#include "table/filter_kind.h"

#define MAX_FILTER_BYTES 4000000000ULL

const char *const filter_kind_names[FILTER_KINDS] = {
	[FILTER_BLOCKED] = "blocked", [FILTER_CLASSIC] = "classic",   [FILTER_KERNEL] = "kernel",
	[FILTER_CUCKOO] = "cuckoo",   [FILTER_QUOTIENT] = "quotient",
};

static const struct filter_ops *const ops_by_kind[FILTER_KINDS] = {
	[FILTER_BLOCKED] = &blocked_filter_ops,	  [FILTER_CLASSIC] = &classic_filter_ops,
	[FILTER_KERNEL] = &kernel_filter_ops,	  [FILTER_CUCKOO] = &cuckoo_filter_ops,
	[FILTER_QUOTIENT] = &quotient_filter_ops,
};

/* Returns the probability that a probe has the 64-bit hash of a key, which no filter can reject. */
static double get_collision_rate(u64 keys)
{
	return keys * 0x1p-64;
}

int filter_plan(enum filter_kind kind, u64 keys, double rate, struct filter *filter,
		struct filter_stats *stats)
{
	*filter = (struct filter){ .keys = keys };
	*stats = (struct filter_stats){ .keys = keys };
	if (keys > UINT32_MAX)
		return fail(-E2BIG, "%llu keys exceed the filter limit of %u", keys, UINT32_MAX);
	if (rate <= get_collision_rate(keys))
		return fail(-ERANGE,
			    "false-positive rate %.3g per probe is unreachable with %llu keys; "
			    "raise --fpr, or omit it for exact matching",
			    rate, keys);

	ops_by_kind[kind]->plan(filter, rate - get_collision_rate(keys), stats);
	if (stats->rate > rate * (1 + ops_by_kind[kind]->tolerance) ||
	    stats->bits / 8 > MAX_FILTER_BYTES)
		return fail(-E2BIG,
			    "a %s filter with %llu keys and false-positive rate %.3g per probe "
			    "would be too large; raise --fpr, choose another --filter, "
			    "or omit --fpr for exact matching",
			    filter_kind_names[kind], keys, rate);

	if (kind != FILTER_KERNEL)
		filter->cache_line_count = div_round_up(stats->bits, CACHE_LINE_BITS);
	stats->hashes = filter->hashes;
	stats->rate += get_collision_rate(keys);
	return 0;
}

/* Like filter_fill(), but also returns -ENOSPC if the actual rate exceeds `max_rate`. */
static int fill_filter(struct table_builder *builder, enum filter_role role, u64 *hashes,
		       size_t count, double max_rate, struct filter *filter)
{
	struct filter_stats *stats = &builder->filter_stats[role];
	autobulk union cache_line *cache_lines =
		bulk_alloc((size_t)filter->cache_line_count * CACHE_LINE_SIZE);

	if (!cache_lines)
		return fail_out_of_memory();
	filter->role = role;
	filter->keys = stats->keys = count;
	TRY(ops_by_kind[builder->tables.filter_kind]->fill(filter, (u64 *)cache_lines, hashes,
							   stats));
	stats->rate += get_collision_rate(count);
	if (stats->rate > max_rate)
		return -ENOSPC;

	if (builder->tables.filter_kind == FILTER_KERNEL)
		return vec_append(&builder->kernel_filter_keys[role], hashes, count);
	return table_builder_adopt_cache_lines(builder, take_pointer(cache_lines),
					       filter->cache_line_count, &filter->first_cache_line);
}

int filter_fill(struct table_builder *builder, enum filter_role role, u64 *hashes, size_t count,
		struct filter *filter)
{
	return fill_filter(builder, role, hashes, count, INFINITY, filter);
}

int filter_build(struct table_builder *builder, enum filter_role role, u64 *hashes, size_t count,
		 double rate, struct filter *filter)
{
	enum filter_kind kind = builder->tables.filter_kind;
	double max_rate = rate * (1 + ops_by_kind[kind]->tolerance);

	*filter = (struct filter){};
	if (!count)
		return 0;

	/* If the hashes are distributed badly, plan for more keys, until filter_plan() fails. */
	for (u64 extra_keys = 0;; extra_keys += extra_keys / 2 + count / 64 + 1) {
		int err;

		TRY(filter_plan(kind, count + extra_keys, rate, filter,
				&builder->filter_stats[role]));
		err = fill_filter(builder, role, hashes, count, max_rate, filter);
		if (err != -ENOSPC)
			return err;
	}
}
