#include "list/safety.h"

#include "list/coverage.h"
#include "list/public_suffix.h"
#include "policy/lockout.h"
#include "shared/layout.h"

/* Evaluates to a vector that borrows the items of `vec` from index `first`. */
#define get_tail(vec, first) \
	((typeof(vec)){ (vec).items ? (vec).items + (first) : nullptr, (vec).count - (first), 0 })

/* The lists and rules that one source added. */
struct source_view {
	list_vec lists;
	struct rule_set block;
	struct rule_set allow;
};

static struct rule_set_mark get_set_mark(const struct rule_set *set)
{
	return (struct rule_set_mark){ set->ipv4.count,
				       set->ipv6.count,
				       { set->ranges[IPV4].count, set->ranges[IPV6].count },
				       set->names.count };
}

struct rules_mark rules_get_mark(const struct rules *rules)
{
	return (struct rules_mark){ rules->lists.count, get_set_mark(&rules->block),
				    get_set_mark(&rules->allow) };
}

static struct rule_set borrow_rules(const struct rule_set *set, const struct rule_set_mark *start)
{
	return (struct rule_set){
		.ipv4 = get_tail(set->ipv4, start->ipv4_count),
		.ipv6 = get_tail(set->ipv6, start->ipv6_count),
		.ranges = { get_tail(set->ranges[IPV4], start->range_counts[IPV4]),
			    get_tail(set->ranges[IPV6], start->range_counts[IPV6]) },
		.names = get_tail(set->names, start->name_count),
		.name_text = get_tail(set->name_text, 0),
	};
}

/* Adds the number of rules that `set` has from each of `lists` to the items of `counts`. */
static void count_rules(const struct rule_set *set, const list_vec *lists, u64 *counts)
{
	vec_for_each(rule, &set->ipv4)
		counts[find_list_index(lists, ipv4_rule_get_origin(*rule))]++;
	vec_for_each(rule, &set->ipv6)
		counts[find_list_index(lists, rule->origin)]++;
	for (enum family family = 0; family < FAMILIES; family++)
		vec_for_each(rule, &set->ranges[family])
			counts[find_list_index(lists, rule->origin)]++;
	vec_for_each(rule, &set->names)
		counts[find_list_index(lists, rule->origin)]++;
}

static int check_exceptions(const struct source_view *source)
{
	u64 block_counts[MAX_LISTS] = {}, allow_counts[MAX_LISTS] = {};

	if (rule_set_is_empty(&source->allow) ||
	    (source->lists.count == 1 && !rule_set_is_empty(&source->block)))
		return 0;
	count_rules(&source->block, &source->lists, block_counts);
	count_rules(&source->allow, &source->lists, allow_counts);
	vec_for_each(list, &source->lists)
		if (!list->allows && allow_counts[list - source->lists.items] &&
		    !block_counts[list - source->lists.items])
			return fail(-EINVAL,
				    "%s has only exceptions, which apply to no other list; give it "
				    "with --allow",
				    list->label);
	return 0;
}

static int check_coverage(const struct source_view *source, bool is_untrusted)
{
	struct coverage_scope scope = { .lists = &source->lists };
	int err = coverage_check(&source->block, &scope);

	/* An untrusted image counts as one list, or it could split a range between its lists. */
	if (is_untrusted) {
		scope.allows = true;
		return err ?: coverage_check(&source->allow, &scope);
	}
	if (err != -ECANCELED)
		return err;
	vec_for_each(list, &source->lists) {
		scope.list = list;
		TRY(coverage_check(&source->block, &scope));
	}
	return 0;
}

static void report_wide_exceptions(const struct source_view *source)
{
	if (source->lists.items &&
	    coverage_check(&source->allow, &(struct coverage_scope){}) == -ECANCELED)
		report_notice(
			"%s has very wide exceptions, which may cancel most of its own entries",
			source->lists.items->label);
}

static bool is_local_address(enum family family, u128 address)
{
	const struct local_blocks *blocks = &local_blocks[family];

	for (size_t i = 0; i < blocks->count; i++)
		if (range_contains(blocks->ranges[i], range_from_address(address)))
			return true;
	return false;
}

static int ignore_local_addresses(struct rules *rules, const struct rule_set_mark *start)
{
	struct rule_set *block = &rules->block;
	size_t ipv4_count = start->ipv4_count, ipv6_count = start->ipv6_count;
	bool is_local_octet[256] = {}; /* by first octet; avoids the search for most addresses */

	for (size_t i = 0; i < local_blocks[IPV4].count; i++) {
		struct range range = local_blocks[IPV4].ranges[i];

		for (u32 octet = range.first >> 24; octet <= range.last >> 24; octet++)
			is_local_octet[octet] = true;
	}
	for (size_t i = ipv4_count; i < block->ipv4.count; i++) {
		ipv4_rule rule = block->ipv4.items[i];
		u32 address = ipv4_rule_get_address(rule);

		if (is_local_octet[address >> 24] && is_local_address(IPV4, address))
			TRY(vec_push(&rules->ignored.ipv4, rule));
		else
			block->ipv4.items[ipv4_count++] = rule;
	}
	for (size_t i = ipv6_count; i < block->ipv6.count; i++) {
		struct ipv6_rule rule = block->ipv6.items[i];

		if (is_local_address(IPV6, rule.address))
			TRY(vec_push(&rules->ignored.ipv6, rule));
		else
			block->ipv6.items[ipv6_count++] = rule;
	}
	block->ipv4.count = ipv4_count;
	block->ipv6.count = ipv6_count;
	return 0;
}

static int add_range(struct rule_set *set, enum family family, struct range range, origin_t origin)
{
	return rule_set_add(set, &(struct key){ (enum key_kind)family, .range = range }, origin);
}

/*
 * Moves the parts of `rule` that partly cover a local block to `ignored`. The policy spares a block
 * that a rule covers entirely. Returns 1, 0 if nothing remains of `rule`, or -errno.
 */
static int trim_range(struct range_rule *rule, enum family family, struct rule_set *ignored)
{
	struct range *range = &rule->range;

	for (size_t i = 0; i < local_blocks[family].count; i++) {
		struct range local = local_blocks[family].ranges[i], overlap;

		if (!ranges_overlap(*range, local) || range_contains(*range, local))
			continue;
		overlap = (struct range){ max(range->first, local.first),
					  min(range->last, local.last) };
		TRY(add_range(ignored, family, overlap, rule->origin));
		if (ranges_equal(overlap, *range))
			return 0;
		if (range->first < local.first)
			range->last = local.first - 1;
		else
			range->first = local.last + 1;
	}
	return 1;
}

static int ignore_local_ranges(struct rules *rules, enum family family, size_t first_index)
{
	range_rule_vec *ranges = &rules->block.ranges[family];
	size_t kept_count = first_index;

	for (size_t i = first_index; i < ranges->count; i++) {
		struct range_rule rule = ranges->items[i];

		if (!TRY(trim_range(&rule, family, &rules->ignored)))
			continue;
		if (range_is_single_address(rule.range))
			TRY(add_range(&rules->block, family, rule.range, rule.origin));
		else
			ranges->items[kept_count++] = rule;
	}
	ranges->count = kept_count;
	return 0;
}

/* Appends the index of each name whose rule matches all domains under a public suffix. */
static int find_public_suffixes(const struct rule_set *set, u32_vec *indexes)
{
	vec_for_each(rule, &set->names)
		if (rule->scope & SCOPE_SUBDOMAINS &&
		    TRY(is_public_suffix(set->name_text.items + rule->text, rule->length)))
			TRY(vec_push(indexes, rule - set->names.items));
	return 0;
}

/* Removes the indexes of the lists that consist mostly of public suffixes. */
static void select_stray_suffixes(const struct source_view *source, u32_vec *indexes)
{
	const struct name_rule *names = source->block.names.items;
	u64 rule_counts[MAX_LISTS] = {}, suffix_counts[MAX_LISTS] = {};
	size_t stray_count = 0;

	count_rules(&source->block, &source->lists, rule_counts);
	vec_for_each(index, indexes)
		suffix_counts[find_list_index(&source->lists, names[*index].origin)]++;
	vec_for_each(index, indexes) {
		u32 list_index = find_list_index(&source->lists, names[*index].origin);

		if (2 * suffix_counts[list_index] <= rule_counts[list_index])
			indexes->items[stray_count++] = *index;
	}
	indexes->count = stray_count;
}

static int ignore_stray_suffixes(struct rules *rules, const struct source_view *source)
{
	const name_rule_vec *names = &source->block.names;
	autovec u32_vec indexes = {};
	size_t moved_count = 0;

	TRY(find_public_suffixes(&source->block, &indexes));
	if (!indexes.count)
		return 0;
	select_stray_suffixes(source, &indexes);
	for (size_t i = 0; i < names->count; i++) {
		struct name_rule rule = names->items[i];

		if (moved_count < indexes.count && indexes.items[moved_count] == i) {
			struct key key = { KEY_NAME, .scope = rule.scope,
					   .name_length = rule.length };

			memcpy(key.name, rules->block.name_text.items + rule.text, rule.length);
			TRY(rule_set_add(&rules->ignored, &key, rule.origin));
			moved_count++;
		} else {
			names->items[i - moved_count] = rule;
		}
	}
	rules->block.names.count -= moved_count;
	return 0;
}

int safety_apply(struct rules *rules, const struct rules_mark *start,
		 const struct read_options *options)
{
	struct source_view source = { get_tail(rules->lists, start->list_count),
				      borrow_rules(&rules->block, &start->block),
				      borrow_rules(&rules->allow, &start->allow) };

	if (!options->allows)
		TRY(check_exceptions(&source));
	if (!options->force)
		TRY(check_coverage(&source, options->is_untrusted));
	if (!options->is_untrusted)
		return 0;
	if (!options->allows && !options->quiet)
		report_wide_exceptions(&source);
	TRY(ignore_stray_suffixes(rules, &source));
	if (options->block_local)
		return 0;
	TRY(ignore_local_addresses(rules, &start->block));
	for (enum family family = 0; family < FAMILIES; family++)
		TRY(ignore_local_ranges(rules, family, start->block.range_counts[family]));
	return 0;
}
