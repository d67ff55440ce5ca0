#include "table/names.h"

#include "policy/resolve.h"
#include "shared/name_lookup.h"
#include "table/filter.h"
#include "util/parallel.h"

#define RULES_PER_SLICE 16384
#define RECORDS_PER_BUCKET 2
/* Rules are sorted by hash, so their text is accessed in random order. */
#define PREFETCH_DISTANCE 8

/* The state of building one struct name_set. */
struct name_set_build {
	struct table_builder *builder;
	const struct rule_set *rules;
	const list_vec *lists; /* nullptr if each origin is already the value of its record */
	struct name_set *set;

	bool shapes[MAX_LABELS + 1][SCOPE_SUBTREE + 1]; /* which label counts and scopes occur */
	u64 *hashes;
	u32 *record_offsets; /* heap word index of each rule's record */
	u64 *heap;
};

void name_prepare(struct name *name, const struct hash_key *key, const char *text, size_t length)
{
	name->length = min(length, MAX_NAME_TEXT);
	memcpy(get_name_text(name), text, name->length);
	name_split_labels(name);
	name_compute_hashes(name, key);
}

/* Fills `name` from rule `index`, and returns the rule's key. */
static struct suffix prepare_rule(const struct name_set_build *build, size_t index,
				  struct name *name)
{
	const struct hash_key *key = &build->builder->tables.key;
	const struct name_rule *rule = &build->rules->names.items[index];
	const char *texts = build->rules->name_text.items;

	if (index + PREFETCH_DISTANCE < build->rules->names.count)
		__builtin_prefetch(texts + rule[PREFETCH_DISTANCE].text);
	name_prepare(name, key, texts + rule->text, rule->length);
	return name_get_suffix(name, key, (struct name_shape){ name->labels, rule->scope });
}

static size_t get_slice_end(const struct name_set_build *build, size_t slice)
{
	return min((slice + 1) * RULES_PER_SLICE, build->rules->names.count);
}

static int hash_slice(void *context, size_t slice)
{
	struct name_set_build *build = context;
	struct name name = {};

	for (size_t i = slice * RULES_PER_SLICE; i < get_slice_end(build, slice); i++) {
		u32 scope = build->rules->names.items[i].scope & SCOPE_SUBTREE;
		bool *seen;

		build->hashes[i] = prepare_rule(build, i, &name).hash;
		seen = &build->shapes[min(name.labels, MAX_LABELS)][scope];
		if (!__atomic_load_n(seen, __ATOMIC_RELAXED))
			__atomic_store_n(seen, true, __ATOMIC_RELAXED);
	}
	return 0;
}

static int write_slice(void *context, size_t slice)
{
	const struct name_set_build *build = context;
	struct name name = {};

	for (size_t i = slice * RULES_PER_SLICE, end = get_slice_end(build, slice); i < end; i++) {
		struct suffix suffix = prepare_rule(build, i, &name);
		origin_t origin = build->rules->names.items[i].origin;
		u32 value = build->lists ? find_list_index(build->lists, origin) : origin;
		u64 *record = build->heap + build->record_offsets[i];

		if (i + PREFETCH_DISTANCE < end)
			__builtin_prefetch(
				build->heap + build->record_offsets[i + PREFETCH_DISTANCE], 1);
		for (u32 word = 0; word <= suffix.last_index; word++)
			record[word] = get_suffix_word(&name, &suffix, word);
		record[0] |= suffix.metadata | value << NAME_METADATA_BITS;
	}
	return 0;
}

static int for_each_slice(struct name_set_build *build, int (*job)(void *context, size_t slice))
{
	return parallel_for(div_round_up(build->rules->names.count, RULES_PER_SLICE), job, build);
}

/* Fills `directory` and build->record_offsets by counting sort. Returns the heap's word count. */
static u32 assign_record_offsets(struct name_set_build *build, u32 *directory)
{
	const name_rule_vec *names = &build->rules->names;
	u32 buckets = build->set->buckets;

	for (size_t i = 0; i < names->count; i++)
		directory[hash_to_index(build->hashes[i], buckets)] +=
			get_name_word_count(names->items[i].length);
	for (u32 bucket = 1; bucket <= buckets; bucket++)
		directory[bucket] += directory[bucket - 1];
	for (size_t i = 0; i < names->count; i++)
		build->record_offsets[i] = directory[hash_to_index(build->hashes[i], buckets)] -=
			get_name_word_count(names->items[i].length);
	return directory[buckets];
}

static u32 get_lowest_list_index(const struct name_set_build *build)
{
	origin_t lowest = UINT32_MAX;

	vec_for_each(rule, &build->rules->names)
		lowest = min(lowest, rule->origin);
	return find_list_index(build->lists, lowest);
}

static int build_records(struct name_set_build *build)
{
	size_t count = build->rules->names.count;
	autobulk u32 *record_offsets = bulk_alloc(count * sizeof(*record_offsets));
	struct name_set *set = build->set;
	union cache_line *directory, *heap;
	u32 words;

	if (!record_offsets)
		return fail_out_of_memory();
	build->record_offsets = record_offsets;
	set->final_value = build->lists ? get_lowest_list_index(build) : OVERRIDE_ALLOWED;
	set->buckets = div_round_up(count, RECORDS_PER_BUCKET);
	TRY(table_builder_add_cache_lines(
		build->builder, div_round_up(set->buckets + 1, CACHE_LINE_SIZE / sizeof(u32)),
		&directory, &set->directory_cache_line));
	words = assign_record_offsets(build, (u32 *)directory);
	TRY(table_builder_add_cache_lines(build->builder,
					  div_round_up(words, CACHE_LINE_SIZE / sizeof(u64)), &heap,
					  &set->heap_cache_line));
	build->heap = (u64 *)heap;
	return for_each_slice(build, write_slice);
}

static void collect_shapes(const struct name_set_build *build)
{
	struct name_set *set = build->set;

	for (u32 labels = 1; labels <= MAX_LABELS; labels++)
		for (u32 scope = SCOPE_SELF; scope <= SCOPE_SUBTREE; scope++)
			if (build->shapes[labels][scope])
				set->shapes[set->shape_count++] =
					(struct name_shape){ labels, scope };
}

static u32 get_max_probes_per_name(const struct name_set *set)
{
	u32 max_probes = 0;

	for (u32 labels = 1; labels <= MAX_LABELS + 1; labels++) {
		u32 probes = 0;

		for (u32 i = 0; i < set->shape_count; i++)
			probes += shape_can_match(set->shapes[i], labels);
		max_probes = max(max_probes, probes);
	}
	return max_probes;
}

static int build_filter(struct name_set_build *build, double rate)
{
	struct table_builder *builder = build->builder;
	u32 probes = NAMES_PER_PACKET * get_max_probes_per_name(build->set);

	TRY(filter_build(builder, FILTER_NAMES, build->hashes, build->rules->names.count,
			 builder->tables.exact ? EXACT_MODE_FILTER_FPR : rate / probes,
			 &build->set->filter));
	builder->filter_stats[FILTER_NAMES].probes = probes;
	return 0;
}

/*
 * The set of overrides is always exact, and has no filter because it is only searched after a
 * hit.
 */
static int build_name_set(struct name_set_build *build, double rate)
{
	size_t count = build->rules->names.count;
	bool is_override_set = !build->lists;
	autobulk u64 *hashes = nullptr;

	if (!count)
		return 0;
	build->hashes = hashes = bulk_alloc(count * sizeof(*hashes));
	if (!hashes)
		return fail_out_of_memory();
	TRY(for_each_slice(build, hash_slice));
	collect_shapes(build);

	build->set->prefers_longest = is_override_set;
	build->set->final_value = MATCH_PROBABLE;
	if (is_override_set || build->builder->tables.exact)
		TRY(build_records(build));
	return is_override_set ? 0 : build_filter(build, rate);
}

int name_tables_build(struct table_builder *builder, const struct policy *policy, double rate)
{
	__cleanup(rule_set_free) struct rule_set blocked = {};
	__cleanup(rule_set_free) struct rule_set overrides = {};
	struct name_tables *tables = &builder->tables.names;

	TRY(policy_resolve_blocked_names(policy, &blocked));
	TRY(policy_resolve_name_overrides(policy, &overrides));
	TRY(build_name_set(&(struct name_set_build){ builder, &blocked, &policy->rules.lists,
						     .set = &tables->blocked },
			   rate));
	return build_name_set(
		&(struct name_set_build){ builder, &overrides, .set = &tables->overrides }, rate);
}

int name_tables_match(const struct tables *tables, const char *text, size_t length)
{
	struct name_query query = {};
	int match = MATCH_NONE;

	name_prepare(&query.name, &tables->key, text, length);
	if (prefilter_name(tables, &query))
		match = match_prefiltered_name(tables, &query);
	return apply_name_overrides(tables, &query, match);
}
