#include "table/build.h"

#include "table/addresses.h"
#include "table/names.h"
#include "util/parallel.h"

/* With 200M IPv6 addresses, one hash key in a thousand makes two of them collide. */
#define MAX_ATTEMPTS 4

struct build {
	struct table_builder *builder;
	const struct policy *policy;
	double fpr;
};

static int build_key_kind(void *context, size_t kind)
{
	const struct build *build = context;

	if (kind == KEY_NAME)
		return name_tables_build(build->builder, build->policy, build->fpr);
	return address_tables_build(build->builder, build->policy, kind, build->fpr);
}

int tables_build(struct table_builder *builder, const struct policy *policy,
		 const struct match_options *options)
{
	const struct rule_set *block = &policy->rules.block;
	bool has_addresses = block->ipv4.count || block->ipv6.count || block->ranges[IPV4].count ||
			     block->ranges[IPV6].count;
	/* A packet has an address of one family and possibly a name, which share the rate. */
	struct build build = { builder, policy,
			       options->fpr / (has_addresses && block->names.count ? 2 : 1) };

	for (int attempt = 1;; attempt++) {
		int err;

		table_builder_init(builder, options->filter, options->fpr == 0);
		err = parallel_for(KEY_NAME + 1, build_key_kind, &build);
		if (err != -EAGAIN || attempt == MAX_ATTEMPTS)
			return err;
		table_builder_free(builder);
	}
}

static double get_packet_fpr(const struct filter_stats *stats)
{
	return stats->rate * stats->probes;
}

double get_expected_fpr(const struct filter_stats stats[FILTER_ROLES])
{
	double address_fpr = 0;

	for (enum family family = 0; family < FAMILIES; family++)
		address_fpr = max(address_fpr,
				  get_packet_fpr(&stats[FILTER_IPV4_HOSTS + family]) +
					  get_packet_fpr(&stats[FILTER_IPV4_NETWORKS + family]));
	return min(address_fpr + get_packet_fpr(&stats[FILTER_NAMES]), 1);
}
