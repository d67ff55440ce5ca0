#include "instance/build.h"

#include "instance/feed_usage.h"
#include "instance/guard.h"
#include "table/build.h"

bool exempts_ssh_sessions(const struct manifest *manifest)
{
	return manifest->is_service_load && !manifest->options.force &&
	       !manifest->options.block_local;
}

static int add_required_hosts(struct policy *policy, const struct sources *sources)
{
	TRY(guard_find_protected_hosts(&policy->protected_hosts, SEARCH_ALL_ROUTES));
	vec_for_each(feed, &sources->feeds)
		TRY(exempt_feed_servers(policy, &feed->servers));
	return 0;
}

int build_policy(struct policy *policy, struct sources *sources, bool with_ssh_sessions)
{
	struct key client;

	TRY(sources_read(sources, &policy->rules));
	policy->block_local = sources->options->block_local;
	if (!policy->block_local)
		TRY(add_required_hosts(policy, sources));
	if (with_ssh_sessions)
		TRY(guard_find_ssh_sessions(&policy->protected_hosts));
	/* A false positive must not block the operator, although a listed entry can. */
	if (policy->rules.preset.fpr > 0 && guard_find_ssh_client(&client))
		TRY(protected_hosts_add(&policy->protected_hosts, (enum family)client.kind,
					client.range.first, GUARD_SSH_CLIENT));
	report_progress("sorting the entries");
	return policy_finalize(policy);
}

int build_temporary_policy(struct policy *policy, const struct load_options *options)
{
	__cleanup(sources_free) struct sources sources = { .options = options };

	TRY(sources_fetch(&sources, FEED_REFRESH));
	return build_policy(policy, &sources, false);
}

int build_generation(struct generation *generation, struct manifest *manifest,
		     const struct policy *policy)
{
	__cleanup(table_builder_free) struct table_builder builder = {};
	const struct match_options *options = &policy->rules.preset;
	struct settings *settings = &generation->settings;

	report_progress("building the tables");
	TRY(tables_build(&builder, policy, options));
	TRY(table_maps_create(&generation->tables, &builder));
	settings->tables = builder.tables;
	settings->reads_names = policy->rules.block.names.count;
	settings->answers_dns = options->answers_dns;
	settings->exempts_link_control = policy->block_local;
	settings->counter_slots[MATCH_PROBABLE] = SLOT_PROBABLE;
	settings->counter_slots[MATCH_LIVE] = SLOT_LIVE;
	manifest->filter = options->filter;
	manifest->is_exact = builder.tables.exact;
	memcpy(manifest->filter_stats, builder.filter_stats, sizeof(builder.filter_stats));
	return 0;
}
