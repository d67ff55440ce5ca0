#include "policy/search.h"

#include "policy/names.h"

#define NAME_PREFETCH_DISTANCE 16

struct range_search {
	const struct rule_set *set;
	enum family family;
	rule_visitor *visit;
	void *context;
};

struct rule rule_from_key(const struct key *key)
{
	if (key->kind != KEY_NAME)
		return (struct rule){ key->kind, .range = key->range, .extent = key->range };
	return (struct rule){ KEY_NAME, .name = key->name, .name_length = key->name_length,
			      .scope = key->scope };
}

void rule_get_key(const struct rule *rule, struct key *key)
{
	key->kind = rule->kind;
	key->range = rule->range;
	key->scope = rule->scope;
	key->name_length = rule->name_length;
	if (rule->kind == KEY_NAME)
		memcpy(key->name, rule->name, rule->name_length);
	key->name[rule->name_length] = '\0';
}

int rule_set_add_rule(struct rule_set *set, const struct rule *rule, origin_t origin)
{
	struct key key;

	rule_get_key(rule, &key);
	return rule_set_add(set, &key, origin);
}

static struct rule make_address_rule(enum family family, struct range range, origin_t origin)
{
	return (struct rule){ (enum key_kind)family, origin, range, .extent = range };
}

static struct rule make_name_rule(const struct rule_set *set, const struct name_rule *rule)
{
	return (struct rule){ KEY_NAME, rule->origin, .name = set->name_text.items + rule->text,
			      .name_length = rule->length, .scope = rule->scope };
}

bool rule_set_get_host(const struct rule_set *set, enum family family, size_t index,
		       struct rule *rule)
{
	if (index >= (family == IPV4 ? set->ipv4.count : set->ipv6.count))
		return false;
	if (family == IPV4)
		*rule = make_address_rule(
			IPV4, range_from_address(ipv4_rule_get_address(set->ipv4.items[index])),
			ipv4_rule_get_origin(set->ipv4.items[index]));
	else
		*rule = make_address_rule(IPV6, range_from_address(set->ipv6.items[index].address),
					  set->ipv6.items[index].origin);
	return true;
}

size_t rule_set_find_host_index(const struct rule_set *set, enum family family, u128 address)
{
	if (family == IPV4)
		return vec_partition_point(rule, &set->ipv4,
					   ipv4_rule_get_address(*rule) < (u32)address);
	return vec_partition_point(rule, &set->ipv6, rule->address < address);
}

bool rule_set_get_range(const struct rule_set *set, enum family family,
			const struct segment *segment, struct rule *rule)
{
	const struct range_rule *range_rule;

	if (segment->value >= set->ranges[family].count)
		return false;
	range_rule = &set->ranges[family].items[segment->value];
	*rule = make_address_rule(family, range_rule->range, range_rule->origin);
	rule->extent = segment->range;
	return true;
}

static int visit_segment(void *context, const struct segment *segment)
{
	const struct range_search *search = context;
	struct rule rule;

	if (!rule_set_get_range(search->set, search->family, segment, &rule))
		return 0;
	return search->visit(search->context, &rule);
}

int rule_set_visit_address(const struct rule_set *set, enum family family, u128 address,
			   rule_visitor *visit, void *context)
{
	struct rule rule;

	for (size_t i = rule_set_find_host_index(set, family, address);
	     rule_set_get_host(set, family, i, &rule) && rule.range.first == address; i++)
		TRY(visit(context, &rule));
	return interval_tree_visit(&set->range_trees[family], address, visit_segment,
				   &(struct range_search){ set, family, visit, context });
}

int rule_set_visit_name(const struct rule_set *set, const char *name, rule_visitor *visit,
			void *context)
{
	const char *end = strchr(name, '\0');

	for (const char *suffix = name; suffix;) {
		const char *dot = strchr(suffix, '.');
		name_rule_vec equal_names = names_find(set, suffix, end - suffix);

		vec_for_each(name_rule, &equal_names) {
			struct rule rule = make_name_rule(set, name_rule);

			if (rule.scope & (suffix == name ? SCOPE_SELF : SCOPE_SUBDOMAINS))
				TRY(visit(context, &rule));
		}
		suffix = dot ? dot + 1 : nullptr;
	}
	return 0;
}

int rule_set_visit_all(const struct rule_set *set, rule_visitor *visit, void *context)
{
	struct rule rule;

	for (enum family family = 0; family < FAMILIES; family++) {
		for (size_t i = 0; rule_set_get_host(set, family, i, &rule); i++)
			TRY(visit(context, &rule));
		vec_for_each(range_rule, &set->ranges[family]) {
			rule = make_address_rule(family, range_rule->range, range_rule->origin);
			TRY(visit(context, &rule));
		}
	}
	vec_for_each(name_rule, &set->names) {
		/* Names are sorted by hash, so their text is accessed in random order. */
		size_t ahead_index = name_rule - set->names.items + NAME_PREFETCH_DISTANCE;

		if (ahead_index < set->names.count &&
		    name_rule_is_in_bounds(set, &set->names.items[ahead_index]))
			__builtin_prefetch(set->name_text.items +
					   set->names.items[ahead_index].text);
		rule = make_name_rule(set, name_rule);
		if (name_rule_is_in_bounds(set, name_rule))
			TRY(visit(context, &rule));
	}
	return 0;
}

bool rule_set_find_start(const struct rule_set *set, enum family family, struct range within,
			 bool (*is_eligible)(void *context, const struct rule *rule), void *context,
			 u128 *start)
{
	const segment_vec *segments = &set->range_trees[family].segments;
	bool is_found = false;
	struct rule rule;

	for (size_t i = rule_set_find_host_index(set, family, within.first);
	     !is_found && rule_set_get_host(set, family, i, &rule) &&
	     range_contains(within, rule.range);
	     i++)
		is_found = is_eligible(context, &rule);
	if (is_found)
		*start = within.last = rule.range.first;

	for (size_t i = vec_partition_point(segment, segments, segment->range.first < within.first);
	     i < segments->count &&
	     range_contains(within, range_from_address(segments->items[i].range.first));
	     i++) {
		if (rule_set_get_range(set, family, &segments->items[i], &rule) &&
		    is_eligible(context, &rule)) {
			*start = rule.extent.first;
			return true;
		}
	}
	return is_found;
}

static bool find_equal_name(const struct rule_set *set, const struct rule *rule, origin_t *origin)
{
	name_rule_vec equal_names = names_find(set, rule->name, rule->name_length);

	vec_for_each(name_rule, &equal_names) {
		*origin = name_rule->origin;
		if (name_rule->scope == rule->scope)
			return true;
	}
	return false;
}

static bool is_range_before(struct range a, struct range b)
{
	return a.first < b.first || (a.first == b.first && a.last < b.last);
}

static bool find_equal_range(const struct rule_set *set, enum family family, struct range range,
			     origin_t *origin)
{
	const range_rule_vec *ranges = &set->ranges[family];
	size_t index = vec_partition_point(rule, ranges, is_range_before(rule->range, range));
	struct rule host;

	if (index < ranges->count && ranges_equal(ranges->items[index].range, range)) {
		*origin = ranges->items[index].origin;
		return true;
	}
	if (!rule_set_get_host(set, family, rule_set_find_host_index(set, family, range.first),
			       &host))
		return false;
	*origin = host.origin;
	return ranges_equal(host.range, range);
}

bool rule_set_find_equal(const struct rule_set *set, const struct rule *rule, origin_t *origin)
{
	if (rule->kind == KEY_NAME)
		return find_equal_name(set, rule, origin);
	return find_equal_range(set, (enum family)rule->kind, rule->range, origin);
}
