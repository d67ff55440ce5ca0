/* Names are sorted by a hash, so that an interpolation search finds one in a few reads. */
#include "policy/names.h"

#include <xxhash.h>

#include "util/parallel.h"
#include "util/sort.h"

#define SLICE_SIZE 16384
#define INTERPOLATION_STEPS 3

struct hashed_name {
	const char *text;
	size_t length;
	u32 hash;
};

struct name_sort {
	struct rule_set *set;
	u64 *order; /* a rule's hash in the upper half, and its index in the lower */
	struct name_rule *sorted;
};

static struct hashed_name hash_name(const char *text, size_t length)
{
	return (struct hashed_name){ text, length, XXH3_64bits(text, length) >> 32 };
}

static int compare_numbers(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static int compare_with_name(const struct rule_set *set, const struct name_rule *rule,
			     struct hashed_name name)
{
	if (rule->hash != name.hash)
		return compare_numbers(rule->hash, name.hash);
	if (rule->length != name.length)
		return compare_numbers(rule->length, name.length);
	if (!name_rule_is_in_bounds(set, rule))
		return 1;
	return memcmp(set->name_text.items + rule->text, name.text, name.length);
}

static int compare_texts(const struct rule_set *set, const struct name_rule *a,
			 const struct name_rule *b)
{
	return compare_with_name(
		set, a, (struct hashed_name){ set->name_text.items + b->text, b->length, b->hash });
}

bool name_rules_have_equal_text(const struct rule_set *set, const struct name_rule *a,
				const struct name_rule *b)
{
	return !compare_texts(set, a, b);
}

static int compare_rules(const void *first, const void *second, void *set)
{
	const struct name_rule *a = first, *b = second;

	return compare_texts(set, a, b) ?: compare_numbers(a->origin, b->origin);
}

static int hash_slice(void *context, size_t slice)
{
	const struct name_sort *sort = context;
	const struct rule_set *set = sort->set;

	for (size_t i = slice * SLICE_SIZE; i < min((slice + 1) * SLICE_SIZE, set->names.count);
	     i++) {
		struct name_rule *rule = &set->names.items[i];

		rule->hash = hash_name(set->name_text.items + rule->text, rule->length).hash;
		sort->order[i] = (u64)rule->hash << 32 | i;
	}
	return 0;
}

static int gather_slice(void *context, size_t slice)
{
	const struct name_sort *sort = context;
	const name_rule_vec *names = &sort->set->names;

	for (size_t i = slice * SLICE_SIZE; i < min((slice + 1) * SLICE_SIZE, names->count); i++)
		sort->sorted[i] = names->items[(u32)sort->order[i]];
	return 0;
}

int names_sort(struct rule_set *set)
{
	size_t count = set->names.count, slice_count = div_round_up(count, SLICE_SIZE);
	autovec name_rule_vec sorted = {};
	autovec u64_vec order = {};
	struct name_sort sort = { .set = set };

	TRY(vec_reserve(&order, count));
	TRY(vec_reserve(&sorted, count));
	sort.order = order.items;
	sort.sorted = sorted.items;
	TRY(parallel_for(slice_count, hash_slice, &sort));
	TRY(sort_by_upper_half(order.items, count));
	TRY(parallel_for(slice_count, gather_slice, &sort));
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && sorted.items[end].hash == sorted.items[start].hash)
			end++;
		if (end - start > 1)
			qsort_r(sorted.items + start, end - start, sizeof(*sorted.items),
				compare_rules, set);
	}
	sorted.count = count;
	sorted = exchange(set->names, sorted);
	return 0;
}

/* Hashes are uniform, so each step reduces the error to about its square root. */
static size_t interpolate_index(const name_rule_vec *names, u32 hash)
{
	s64 count = names->count, index = (u64)hash * count >> 32;

	for (int i = 0; i < INTERPOLATION_STEPS; i++) {
		index += (s64)(((s64)hash - names->items[index].hash) * (count * 0x1p-32));
		index = max(min(index, count - 1), 0);
	}
	return index;
}

/* Takes logarithmic time even if the interpolation is far off. */
static size_t find_lower_bound(const struct rule_set *set, struct hashed_name name)
{
	const struct name_rule *rules = set->names.items;
	size_t count = set->names.count, low = interpolate_index(&set->names, name.hash),
	       high = low;

	for (size_t step = 1; low > 0 && rules[low].hash >= name.hash; step *= 2)
		low -= min(step, low);
	for (size_t step = 1; high < count && rules[high].hash <= name.hash; step *= 2)
		high = min(high + step, count);
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_with_name(set, &rules[middle], name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

name_rule_vec names_find(const struct rule_set *set, const char *text, size_t length)
{
	struct hashed_name name;
	size_t start, end;

	if (!set->names.count)
		return (name_rule_vec){};
	name = hash_name(text, length);
	start = end = find_lower_bound(set, name);
	while (end < set->names.count && !compare_with_name(set, &set->names.items[end], name))
		end++;
	return (name_rule_vec){ .items = set->names.items + start, .count = end - start };
}
