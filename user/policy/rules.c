#include "policy/rules.h"

#include "policy/names.h"
#include "shared/layout.h"

int lists_add(list_vec *lists, const char *label, bool allows, struct list_info **list)
{
	autofree char *label_copy = strdup(label);
	origin_t first_origin = 0;

	if (lists->count == MAX_LISTS)
		return fail(-E2BIG, "%s: a filter takes at most %d lists", label, MAX_LISTS);
	if (!label_copy)
		return fail_out_of_memory();
	if (lists->count)
		first_origin = lists->items[lists->count - 1].first_origin +
			       lists->items[lists->count - 1].lines;
	TRY(vec_push(lists, (struct list_info){ take_pointer(label_copy), allows,
						.first_origin = first_origin }));
	*list = &lists->items[lists->count - 1];
	return 0;
}

u32 find_list_index(const list_vec *lists, origin_t origin)
{
	size_t next = vec_partition_point(list, lists, list->first_origin <= origin);

	return next ? next - 1 : 0;
}

u32 get_image_scope(const list_vec *lists, u32 list_index)
{
	u32 position = list_index < lists->count ? lists->items[list_index].image_position : 0;

	return position ? MAX_LISTS + list_index - min(position - 1, list_index) : list_index;
}

u32 get_exception_scope(const list_vec *lists, origin_t origin)
{
	u32 index = find_list_index(lists, origin);

	return lists->count && lists->items[index].allows ? get_image_scope(lists, index) : index;
}

void lists_free(list_vec *lists)
{
	vec_for_each(list, lists)
		free(list->label);
	vec_free(lists);
}

static bool is_same_list(const list_vec *lists, origin_t a, origin_t b)
{
	return find_list_index(lists, a) == find_list_index(lists, b);
}

static void deduplicate_ipv4(u64_vec *rules, const list_vec *lists)
{
	size_t count = rules->count, kept_count = count > 0;
	ipv4_rule *items = rules->items;

	for (size_t i = 1; i < count; i++) {
		ipv4_rule previous = items[kept_count - 1];

		if (ipv4_rule_get_address(items[i]) != ipv4_rule_get_address(previous) ||
		    !is_same_list(lists, ipv4_rule_get_origin(items[i]),
				  ipv4_rule_get_origin(previous)))
			items[kept_count++] = items[i];
	}
	rules->count = kept_count;
}

static void deduplicate_ipv6(ipv6_rule_vec *rules, const list_vec *lists)
{
	size_t kept_count = 0;

	vec_for_each(rule, rules)
		if (!kept_count || rule->address != rules->items[kept_count - 1].address ||
		    !is_same_list(lists, rule->origin, rules->items[kept_count - 1].origin))
			rules->items[kept_count++] = *rule;
	rules->count = kept_count;
}

void names_deduplicate(struct rule_set *set, const list_vec *lists)
{
	size_t kept_count = 0;
	u32 scopes = 0;

	vec_for_each(rule, &set->names) {
		const struct name_rule *previous =
			kept_count ? &set->names.items[kept_count - 1] : nullptr;

		if (!previous || previous->hash != rule->hash ||
		    !name_rules_have_equal_text(set, previous, rule) ||
		    !is_same_list(lists, previous->origin, rule->origin))
			scopes = 0;
		if (rule->scope & ~scopes)
			set->names.items[kept_count++] = *rule;
		scopes |= rule->scope;
	}
	set->names.count = kept_count;
}

int rule_set_sort_distinct(struct rule_set *set, const list_vec *lists)
{
	TRY(rule_set_sort(set));
	deduplicate_ipv4(&set->ipv4, lists);
	deduplicate_ipv6(&set->ipv6, lists);
	names_deduplicate(set, lists);
	return 0;
}

int rules_sort(struct rules *rules)
{
	TRY(rule_set_sort_distinct(&rules->block, &rules->lists));
	return rule_set_sort_distinct(&rules->allow, &rules->lists);
}

void rules_free(struct rules *rules)
{
	rule_set_free(&rules->block);
	rule_set_free(&rules->allow);
	rule_set_free(&rules->ignored);
	lists_free(&rules->lists);
}
