#include "table/builder.h"

#include "util/random.h"

/* 64 GiB, which is far above the table size of the largest lists that the parsers accept. */
#define MAX_CACHE_LINES (1U << 30)

void table_builder_init(struct table_builder *builder, enum filter_kind kind, bool exact)
{
	*builder = (struct table_builder){ .lock = PTHREAD_MUTEX_INITIALIZER };
	builder->tables.filter_kind = kind;
	builder->tables.exact = exact;
	builder->tables.key =
		(struct hash_key){ get_random_u64(), get_random_u64() | 1, get_random_u64() | 1 };
}

void table_builder_free(struct table_builder *builder)
{
	vec_for_each(extent, &builder->extents)
		bulk_free(extent->cache_lines);
	vec_free(&builder->extents);
	for (enum filter_role role = 0; role < FILTER_ROLES; role++)
		vec_free(&builder->kernel_filter_keys[role]);
}

/* The caller holds builder->lock. */
static int append_extent(struct table_builder *builder, union cache_line *cache_lines, u64 count,
			 u32 *first_cache_line)
{
	u64 total = builder->tables.cache_line_count + count;

	if (total > MAX_CACHE_LINES)
		return fail(-E2BIG,
			    "the tables need at least %llu bytes, over the limit of 64 GiB; use "
			    "fewer lists",
			    total * CACHE_LINE_SIZE);
	TRY(vec_push(&builder->extents, (struct table_extent){ cache_lines, count }));
	*first_cache_line = builder->tables.cache_line_count;
	builder->tables.cache_line_count = total;
	return 0;
}

int table_builder_adopt_cache_lines(struct table_builder *builder, union cache_line *cache_lines,
				    u64 count, u32 *first_cache_line)
{
	int err;

	pthread_mutex_lock(&builder->lock);
	err = append_extent(builder, cache_lines, count, first_cache_line);
	pthread_mutex_unlock(&builder->lock);
	if (err)
		bulk_free(cache_lines);
	return err;
}

int table_builder_add_cache_lines(struct table_builder *builder, u64 count,
				  union cache_line **cache_lines, u32 *first_cache_line)
{
	*cache_lines = bulk_alloc(count * CACHE_LINE_SIZE);
	if (!*cache_lines)
		return fail_out_of_memory();
	return table_builder_adopt_cache_lines(builder, *cache_lines, count, first_cache_line);
}

void table_builder_copy_cache_lines(const struct table_builder *builder, union cache_line *to)
{
	vec_for_each(extent, &builder->extents)
		to = mempcpy(to, extent->cache_lines, (size_t)extent->count * CACHE_LINE_SIZE);
}
