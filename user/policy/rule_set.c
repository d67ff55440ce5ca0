#include "policy/rule_set.h"

#include "policy/names.h"
#include "util/sort.h"

int rule_set_reserve_name_text(struct rule_set *set, size_t length)
{
	if (set->name_text.count + length > UINT32_MAX)
		return fail(-E2BIG, "the names in the lists exceed the limit of 4 GB");
	return vec_reserve(&set->name_text, length);
}

static int add_name(struct rule_set *set, const struct key *key, origin_t origin)
{
	struct name_rule rule = { set->name_text.count, origin, key->name_length, key->scope, 0 };

	TRY(rule_set_reserve_name_text(set, rule.length));
	TRY(vec_append(&set->name_text, key->name, rule.length));
	return vec_push(&set->names, rule);
}

int rule_set_add(struct rule_set *set, const struct key *key, origin_t origin)
{
	if (key->kind == KEY_NAME)
		return add_name(set, key, origin);
	if (!range_is_single_address(key->range))
		return vec_push(&set->ranges[key->kind], (struct range_rule){ key->range, origin });
	if (key->kind == KEY_IPV4)
		return vec_push(&set->ipv4, ipv4_rule_pack(key->range.first, origin));
	return vec_push(&set->ipv6, (struct ipv6_rule){ key->range.first, origin });
}

int rule_set_append(struct rule_set *set, const struct rule_set *source, origin_t origin_shift)
{
	TRY(vec_reserve(&set->ipv4, source->ipv4.count));
	for (size_t i = 0, start = set->ipv4.count, count = source->ipv4.count; i < count; i++)
		set->ipv4.items[start + i] = source->ipv4.items[i] + origin_shift;
	set->ipv4.count += source->ipv4.count;

	TRY(vec_reserve(&set->ipv6, source->ipv6.count));
	vec_for_each(rule, &source->ipv6)
		set->ipv6.items[set->ipv6.count++] =
			(struct ipv6_rule){ rule->address, rule->origin + origin_shift };

	for (enum family family = 0; family < FAMILIES; family++) {
		TRY(vec_reserve(&set->ranges[family], source->ranges[family].count));
		vec_for_each(rule, &source->ranges[family])
			set->ranges[family].items[set->ranges[family].count++] =
				(struct range_rule){ rule->range, rule->origin + origin_shift };
	}

	TRY(vec_reserve(&set->names, source->names.count));
	TRY(rule_set_reserve_name_text(set, source->name_text.count));
	vec_for_each(rule, &source->names)
		set->names.items[set->names.count++] =
			(struct name_rule){ rule->text + set->name_text.count,
					    rule->origin + origin_shift, rule->length, rule->scope,
					    rule->hash };
	return vec_append(&set->name_text, source->name_text.items, source->name_text.count);
}

int rule_set_add_segments(const struct rule_set *set, enum family family, size_t index,
			  const struct exclusions *exclusions, segment_vec *segments)
{
	struct range_iterator iterator =
		range_iterate(set->ranges[family].items[index].range, exclusions);

	for (struct range range; range_iterator_next(&iterator, &range);)
		TRY(vec_push(segments, (struct segment){ range, index }));
	return 0;
}

int rule_set_add_extent(struct rule_set *set, enum family family, struct range_rule rule,
			struct range extent)
{
	TRY(vec_push(&set->range_trees[family].segments,
		     (struct segment){ extent, set->ranges[family].count }));
	return vec_push(&set->ranges[family], rule);
}

int rule_set_sort(struct rule_set *set)
{
	TRY(sort_by_upper_half(set->ipv4.items, set->ipv4.count));
	TRY(sort_by_wide_key(set->ipv6.items, set->ipv6.count, sizeof(*set->ipv6.items)));
	for (enum family family = 0; family < FAMILIES; family++)
		TRY(interval_tree_build(&set->range_trees[family]));
	return names_sort(set);
}

bool rule_set_is_empty(const struct rule_set *set)
{
	return !set->ipv4.count && !set->ipv6.count && !set->ranges[IPV4].count &&
	       !set->ranges[IPV6].count && !set->names.count;
}

void rule_set_free(struct rule_set *set)
{
	vec_free(&set->ipv4);
	vec_free(&set->ipv6);
	vec_free(&set->names);
	vec_free(&set->name_text);
	for (enum family family = 0; family < FAMILIES; family++) {
		vec_free(&set->ranges[family]);
		interval_tree_free(&set->range_trees[family]);
	}
}
