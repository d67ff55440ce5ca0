/* Lookup of a name and its suffixes in the static tables, which user/table/names.h builds. */
#pragma once

#include "shared/filter.h"
#include "shared/name.h"

#define MAX_PREFILTERED_SHAPES 12
#define NAME_WORDS_PER_ITERATION 4

/* A name and the mutable state of its lookup. In BPF it is stored in a map: see bounded_loop(). */
struct name_query {
	struct name name;
	struct suffix suffix;
	u32 first_shape;
	u32 record; /* heap word index of the current record */
	u32 equal_word_count;
	u32 bucket_end;
	s32 suffix_match;
	s32 match;
};

struct name_search {
	const struct tables *tables;
	const struct name_set *set;
	struct name_query *query;
};

/* Returns the heap word index of the first record in `bucket`. */
INLINE u32 name_get_bucket_start(const struct name_search *search, u32 bucket)
{
	const union cache_line *cache_line =
		get_cache_line(search->tables, search->set->directory_cache_line + bucket / 16);

	return cache_line ? cache_line->words32[bucket % 16] : 0;
}

INLINE u64 name_read_heap_word(const struct name_search *search, u32 index)
{
	const union cache_line *cache_line =
		get_cache_line(search->tables, search->set->heap_cache_line + index / 8);

	return cache_line ? cache_line->words[index % 8] : 0;
}

/*
 * bounded_loop() callback: compares the next words of the current record with query->suffix, and
 * advances to the next record on a mismatch. Most names need one iteration per record.
 */
static inline long name_compare_record([[maybe_unused]] u32 index, void *context)
{
	const struct name_search *search = context;
	struct name_query *query = search->query;
	u64 first_word = name_read_heap_word(search, query->record), i = query->equal_word_count;
	u32 list = (u32)first_word >> NAME_METADATA_BITS;
	u64 difference = first_word ^ (get_suffix_word(&query->name, &query->suffix, 0) |
				       query->suffix.metadata | list << NAME_METADATA_BITS);

#pragma GCC unroll 1
	for (u32 n = 0; n < NAME_WORDS_PER_ITERATION; n++) {
		barrier_var(i);
		if (difference || i >= NAME_WORDS || i > query->suffix.last_index)
			break;
		difference = name_read_heap_word(search, query->record + i) ^
			     get_suffix_word(&query->name, &query->suffix, i);
		i++;
	}
	if (difference) {
		query->equal_word_count = 1;
		query->record += get_name_word_count(first_word);
		return query->record < query->bucket_end ? LOOP_CONTINUE : LOOP_BREAK;
	}
	query->equal_word_count = i;
	if (i <= query->suffix.last_index)
		return LOOP_CONTINUE;
	query->suffix_match = min(list, OVERRIDE_ALLOWED);
	return LOOP_BREAK;
}

/* Returns the value of the record that equals query->suffix, or MATCH_FALSE_POSITIVE. */
INLINE int name_find_record(struct name_search *search)
{
	struct name_query *query = search->query;
	u32 bucket = hash_to_index(query->suffix.hash, search->set->buckets);

	query->record = name_get_bucket_start(search, bucket);
	query->bucket_end = name_get_bucket_start(search, bucket + 1);
	query->equal_word_count = 1;
	query->suffix_match = MATCH_FALSE_POSITIVE;
	bounded_loop(query->bucket_end - query->record, name_compare_record, search);
	return query->suffix_match;
}

/* bounded_loop() callback: looks up the suffix for one shape, and updates query->match. */
static inline long name_lookup_shape(u32 index, void *context)
{
	struct name_search *search = context;
	const struct name_set *set = search->set;
	struct name_query *query = search->query;
	struct name_shape shape;
	u64 i = query->first_shape + index;
	int match;

	barrier_var(i);
	if (i >= ARRAY_SIZE(set->shapes))
		return LOOP_BREAK;
	shape = set->shapes[i];
	if (!shape_can_match(shape, query->name.labels))
		return shape.labels > query->name.labels ? LOOP_BREAK : LOOP_CONTINUE;

	query->suffix = name_get_suffix(&query->name, &search->tables->key, shape);
	if (set->filter.keys &&
	    !filter_may_contain(search->tables, &set->filter, query->suffix.hash))
		return LOOP_CONTINUE;
	match = set->buckets ? name_find_record(search) : MATCH_PROBABLE;
	if (query->match < 0 || (match >= 0 && (set->prefers_longest || match < query->match)))
		query->match = match;
	return match == (int)set->final_value ? LOOP_BREAK : LOOP_CONTINUE;
}

/*
 * Returns how many leading shapes of `set` the default filter excludes for `name`. For most names
 * that is all of them, which this determines without a bpf_loop() callback: with the speculation
 * mitigations of some CPUs, an indirect call costs more than a probe.
 */
INLINE u32 name_count_excluded_shapes(const struct tables *tables, const struct name_set *set,
				      const struct name *name)
{
	u32 count = min(set->shape_count, MAX_PREFILTERED_SHAPES), i;
	const struct filter filter = set->filter;

	if (tables->filter_kind != FILTER_BLOCKED || filter.hashes != BLOCKED_WORD_HASHES)
		return 0;

#pragma GCC unroll 1
	for (i = 0; i < count; i++) {
		struct name_shape shape = set->shapes[i];

		if (shape.labels > name->labels)
			return set->shape_count;
		if (shape_can_match(shape, name->labels) &&
		    blocked_may_contain(tables, &filter,
					name_get_suffix(name, &tables->key, shape).hash))
			break;
	}
	return i;
}

/*
 * Looks query->name up in `set`, starting at query->first_shape. Its hashes must be computed.
 * Returns the value of the deciding record, or an enum match.
 */
INLINE int name_set_match(const struct tables *tables, const struct name_set *set,
			  struct name_query *query)
{
	if (!set->shape_count || query->first_shape >= set->shape_count)
		return MATCH_NONE;
	query->match = MATCH_NONE;
	bounded_loop(set->shape_count - query->first_shape, name_lookup_shape,
		     &(struct name_search){ tables, set, query });
	return query->match;
}

/* Computes the hashes of query->name. Returns false only if no list blocks the name. */
INLINE bool prefilter_name(const struct tables *tables, struct name_query *query)
{
	name_compute_hashes(&query->name, &tables->key);
	query->first_shape =
		name_count_excluded_shapes(tables, &tables->names.blocked, &query->name);
	return query->first_shape < tables->names.blocked.shape_count;
}

/* Returns the blocking list index or an enum match. Call it directly after prefilter_name(). */
INLINE int match_prefiltered_name(const struct tables *tables, struct name_query *query)
{
	return name_set_match(tables, &tables->names.blocked, query);
}

/* Returns the final result for query->name, given the `match` of match_prefiltered_name(). */
INLINE int apply_name_overrides(const struct tables *tables, struct name_query *query, int match)
{
	int override;

	query->first_shape = 0;
	override = name_set_match(tables, &tables->names.overrides, query);
	if (override < 0)
		return match;
	if (override >= OVERRIDE_UNLISTED)
		return override == OVERRIDE_ALLOWED ? MATCH_ALLOWED : MATCH_NONE;
	return tables->exact ? override : MATCH_PROBABLE;
}
