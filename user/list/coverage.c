/* Single addresses are not counted: a load cannot hold enough of them to reach a share limit. */
#include "list/coverage.h"

#include "policy/lockout.h"
#include "util/file.h"
#include "util/sort.h"

/* Adjacent entries may together be this many times as wide as one entry. */
#define MAX_RUN_FACTOR 4

#define IPV6_GROUPS(first, last) { (u128)(first) << 112, (((u128)(last) + 1) << 112) - 1 }

/* Excludes multicast and the reserved 240.0.0.0/4. The other local blocks are subtracted. */
static const struct range ipv4_space[] = { { 0, 0xdfffffff } };

/*
 * The /16 prefixes that hold most IPv6 networks. A full bogon list covers nearly all of 2000::/3,
 * and geolocation data assigns a registry's free pool to one country, but neither covers any of
 * these prefixes entirely.
 */
static const struct range ipv6_space[] = {
	IPV6_GROUPS(0x2001, 0x2001), IPV6_GROUPS(0x2400, 0x2407), IPV6_GROUPS(0x2600, 0x2607),
	IPV6_GROUPS(0x2800, 0x2801), IPV6_GROUPS(0x2803, 0x2804), IPV6_GROUPS(0x2a00, 0x2a07),
	IPV6_GROUPS(0x2c0f, 0x2c0f),
};

static const struct family_limits {
	const char *name;
	const struct range *space;
	size_t space_count;
	u128 max_entry_size; /* in routable addresses */
	double max_percentage;
} family_limits[FAMILIES] = {
	/* The US has 41%, and its widest range is three /8 networks. */
	[IPV4] = { "IPv4", ipv4_space, ARRAY_SIZE(ipv4_space), 1 << 26, 50 },
	/* Most of the space is unallocated even in these prefixes, so bogon lists cover it. */
	[IPV6] = { "IPv6", ipv6_space, ARRAY_SIZE(ipv6_space), ((u128)1 << 112) - 1, 98 },
};

/* Other top-level domains are comparable to one country, and lists block them on purpose. */
#define MAJOR_DOMAIN_LENGTH 3
static const char *const major_domains[] = { "com", "net", "org" };

static u128 count_overlap(struct range range, const struct range *blocks, size_t block_count)
{
	u128 address_count = 0;

	for (size_t i = 0; i < block_count; i++)
		if (ranges_overlap(range, blocks[i]))
			address_count += min(range.last, blocks[i].last) -
					 max(range.first, blocks[i].first) + 1;
	return address_count;
}

static u128 count_routable(enum family family, struct range range)
{
	const struct family_limits *limits = &family_limits[family];
	u128 address_count = count_overlap(range, limits->space, limits->space_count);

	if (family == IPV6 || !address_count)
		return address_count;
	range.last = min(range.last, ipv4_space->last);
	return address_count -
	       count_overlap(range, local_blocks[IPV4].ranges, local_blocks[IPV4].count);
}

static double get_percentage(enum family family, u128 address_count)
{
	return 100.0 * address_count / count_routable(family, range_from_prefix(family, 0, 0));
}

static const struct list_info *find_list(const struct coverage_scope *scope, origin_t origin)
{
	return &scope->lists->items[find_list_index(scope->lists, origin)];
}

static bool is_in_scope(const struct coverage_scope *scope, origin_t origin)
{
	if (scope->list)
		return origin - scope->list->first_origin < scope->list->lines;
	return !scope->lists || !scope->allows || find_list(scope, origin)->allows;
}

/* `subject` starts with the entry at `origin`, and `extent` is what it matches. */
static int fail_coverage(const struct coverage_scope *scope, origin_t origin, const char *subject,
			 const char *extent)
{
	const struct list_info *list = scope->lists ? find_list(scope, origin) : nullptr;
	const char *verb = scope->allows ? "allow" : "block";

	if (!list)
		return fail(-ECANCELED, "%s would %s %s; narrow it, or use --force", subject, verb,
			    extent);
	return fail(-ECANCELED, "%s:%u: %s would %s %s; correct the list, or use --force",
		    list->label, origin - list->first_origin + 1, subject, verb, extent);
}

static int fail_range(const struct coverage_scope *scope, enum family family,
		      const struct range_rule *rule, const char *others, u128 address_count)
{
	const char *share =
		pathf("%.1f%% of the routable %s addresses", get_percentage(family, address_count),
		      family_limits[family].name);

	return fail_coverage(scope, rule->origin,
			     pathf("%s%s", range_to_text(family, rule->range), others),
			     range_is_whole_family(family, rule->range) ? "every address" : share);
}

/* Merges the rules that overlap or adjoin rules->items[*index], and advances `index` past them. */
static struct range merge_run(const range_rule_vec *rules, size_t *index)
{
	struct range run = rules->items[*index].range;

	while (++*index < rules->count) {
		struct range next = rules->items[*index].range;

		if (next.first > run.last && next.first - run.last > 1)
			break;
		run.last = max(run.last, next.last);
	}
	return run;
}

static int check_merged_ranges(const range_rule_vec *rules, enum family family,
			       const struct coverage_scope *scope)
{
	const struct family_limits *limits = &family_limits[family];
	const struct range_rule *widest_run_start = nullptr;
	u128 total_size = 0, widest_run_size = 0;
	autovec range_rule_vec sorted = {};

	TRY(vec_reserve(&sorted, rules->count));
	vec_for_each(rule, rules)
		if (is_in_scope(scope, rule->origin))
			sorted.items[sorted.count++] = *rule;
	TRY(sort_by_wide_key(sorted.items, sorted.count, sizeof(*sorted.items)));
	for (size_t i = 0; i < sorted.count;) {
		const struct range_rule *run_start = &sorted.items[i];
		u128 run_size = count_routable(family, merge_run(&sorted, &i));

		total_size += run_size;
		if (run_size > widest_run_size) {
			widest_run_size = run_size;
			widest_run_start = run_start;
		}
	}
	if (!widest_run_start)
		return 0;
	if (get_percentage(family, total_size) > limits->max_percentage)
		return fail_range(scope, family, widest_run_start, " and the other entries",
				  total_size);
	if (widest_run_size > MAX_RUN_FACTOR * limits->max_entry_size)
		return fail_range(scope, family, widest_run_start, " and the adjacent entries",
				  widest_run_size);
	return 0;
}

static int check_ranges(const range_rule_vec *rules, enum family family,
			const struct coverage_scope *scope)
{
	u128 max_entry_size = family_limits[family].max_entry_size;
	u128 max_run_size = MAX_RUN_FACTOR * max_entry_size, size_bound = 0;

	vec_for_each(rule, rules) {
		u128 size = min(rule->range.last - rule->range.first, max_entry_size) + 1;

		if (size > max_entry_size) {
			size = is_in_scope(scope, rule->origin) ?
				       count_routable(family, rule->range) :
				       0;
			if (size > max_entry_size)
				return fail_range(scope, family, rule, "", size);
		}
		if (size_bound <= max_run_size)
			size_bound += size;
	}
	/* Most lists are within the limits even if nothing overlaps, and need no sorting. */
	return size_bound > max_run_size ? check_merged_ranges(rules, family, scope) : 0;
}

static int check_names(const struct rule_set *set, const struct coverage_scope *scope)
{
	vec_for_each(rule, &set->names) {
		if (rule->length != MAJOR_DOMAIN_LENGTH || !(rule->scope & SCOPE_SUBDOMAINS) ||
		    !is_in_scope(scope, rule->origin))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(major_domains); i++)
			if (!memcmp(set->name_text.items + rule->text, major_domains[i],
				    MAJOR_DOMAIN_LENGTH))
				return fail_coverage(scope, rule->origin,
						     pathf("*.%s", major_domains[i]),
						     "a major top-level domain");
	}
	return 0;
}

int coverage_check(const struct rule_set *set, const struct coverage_scope *scope)
{
	for (enum family family = 0; family < FAMILIES; family++)
		TRY(check_ranges(&set->ranges[family], family, scope));
	return check_names(set, scope);
}
