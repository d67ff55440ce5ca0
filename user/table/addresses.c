#include "table/addresses.h"

#include "policy/resolve.h"
#include "table/filter.h"
#include "table/hosts.h"
#include "table/networks.h"
#include "table/prefix_bitmap.h"
#include "table/ranges.h"

/* Ranks below every rule: an address that is exempt from false positives only while unlisted. */
#define UNLISTED_RANK rank_pack(RULE_KINDS, 0)

/* The values of both segment vectors are ranks, until they are converted for the tables. */
struct address_set {
	const struct policy *policy;
	enum family family;
	segment_vec exemptions;
	segment_vec networks;
	struct host_set hosts;
};

static void address_set_free(struct address_set *set)
{
	vec_free(&set->exemptions);
	vec_free(&set->networks);
	vec_free(&set->hosts.ipv4);
	vec_free(&set->hosts.ipv6);
}

/* Appends a segment for each resolved host that is in one of the disjoint, sorted `ranges`. */
static int add_hosts_within(struct address_set *set, const segment_vec *ranges)
{
	const struct rule_set hosts = { .ipv4 = set->hosts.ipv4, .ipv6 = set->hosts.ipv6 };
	struct rule host;

	vec_for_each(segment, ranges)
		for (size_t i = rule_set_find_host_index(&hosts, set->family, segment->range.first);
		     rule_set_get_host(&hosts, set->family, i, &host) &&
		     host.range.first <= segment->range.last;
		     i++)
			TRY(vec_push(
				&set->exemptions,
				(struct segment){ host.range, rank_pack(RULE_LIST_BLOCK, 0) }));
	return 0;
}

/* A false positive must not cut off the LAN or the operator, or undo a list's exception. */
static int exempt_from_false_positives(struct address_set *set)
{
	const struct local_blocks *blocks = &local_blocks[set->family];
	const struct policy *policy = set->policy;
	autovec segment_vec ranges = {};

	TRY(policy_resolve_ranges(policy, set->family, KIND_BIT(RULE_LIST_EXCEPTION), false,
				  &ranges));
	vec_for_each(segment, &ranges)
		segment->value = UNLISTED_RANK;
	for (size_t i = 0; !policy->block_local && i < blocks->count; i++)
		TRY(vec_push(&ranges, (struct segment){ blocks->ranges[i], UNLISTED_RANK }));
	vec_for_each(host, &policy->protected_hosts)
		if (host->family == set->family && host->reason == GUARD_SSH_CLIENT)
			TRY(vec_push(&ranges, (struct segment){ range_from_address(host->address),
								UNLISTED_RANK }));
	TRY(segments_flatten(&ranges));
	TRY(add_hosts_within(set, &ranges));
	TRY(vec_append(&set->exemptions, set->networks.items, set->networks.count));
	TRY(vec_append(&set->exemptions, ranges.items, ranges.count));
	return segments_flatten(&set->exemptions);
}

static enum exemption get_exemption(enum rule_kind kind)
{
	if (kind == RULE_LIST_ALLOW)
		return EXEMPT_ALLOWED;
	return kind == RULE_PROTECTED_HOST ? EXEMPT_PROTECTED : EXEMPT_LOCAL;
}

/* Keeps the blocked segments, as list indexes, or the others, as values of enum exemption. */
static void convert_ranks(segment_vec *segments, bool keeps_blocked)
{
	size_t kept_count = 0;

	vec_for_each(segment, segments) {
		enum rule_kind kind = rank_get_kind(segment->value);
		u32 value =
			keeps_blocked ? rank_get_list_index(segment->value) : get_exemption(kind);

		if ((kind == RULE_LIST_BLOCK) == keeps_blocked)
			segments->items[kept_count++] = (struct segment){ segment->range, value };
	}
	segments->count = kept_count;
}

/*
 * Exact tables leave out the exempt addresses. Without exact matching the program checks the
 * exemptions after a hit instead, since subtracting them would add prefix lengths to probe.
 */
static int resolve_addresses(struct address_set *set, bool is_exact)
{
	const struct policy *policy = set->policy;
	u32 exempt_kinds = OVERRIDING_KINDS | KIND_BIT(RULE_EXEMPT_HOST);
	u32 network_kinds = KIND_BIT(RULE_LIST_BLOCK) | (is_exact ? exempt_kinds : 0);

	TRY(policy_resolve_ranges(policy, set->family, exempt_kinds, false, &set->exemptions));
	TRY(policy_resolve_ranges(policy, set->family, network_kinds, is_exact, &set->networks));
	TRY(policy_resolve_hosts(policy, set->family, &set->networks, &set->hosts.ipv4,
				 &set->hosts.ipv6));
	set->hosts.lists = policy->rules.lists.count;
	if (!is_exact)
		TRY(exempt_from_false_positives(set));
	convert_ranks(&set->networks, true);
	convert_ranks(&set->exemptions, false);
	return 0;
}

int address_tables_build(struct table_builder *builder, const struct policy *policy,
			 enum family family, double fpr)
{
	__cleanup(address_set_free) struct address_set set = { .policy = policy, .family = family };
	struct address_tables *tables = &builder->tables.addresses[family];
	bool is_exact = builder->tables.exact, has_hosts;
	double probe_fpr;

	TRY(resolve_addresses(&set, is_exact));
	has_hosts = set.hosts.ipv4.count || set.hosts.ipv6.count;
	networks_choose_levels(builder, family, &set.networks);
	probe_fpr =
		is_exact ? EXACT_MODE_FILTER_FPR : fpr / max(has_hosts + tables->level_count, 1);
	TRY(hosts_build(builder, family, &set.hosts, probe_fpr));
	TRY(networks_build_filter(builder, family, &set.networks, probe_fpr));
	if (is_exact) {
		TRY(prefix_bitmap_build(builder, family, &set.networks, &tables->prefix_bitmap));
		TRY(ranges_build(builder, family, &set.networks, &tables->networks));
	}
	builder->filter_stats[FILTER_IPV4_HOSTS + family].probes = has_hosts;
	builder->filter_stats[FILTER_IPV4_NETWORKS + family].probes = tables->level_count;
	return ranges_build(builder, family, &set.exemptions, &tables->exemptions);
}
