#include "instance/guard.h"

#include "instance/report.h"
#include "live/index.h"

int guard_find_protected_hosts(protected_host_vec *hosts, enum route_search search)
{
	TRY(gateways_query(hosts, search));
	return resolvers_query(hosts);
}

int guard_check_client(const struct policy *policy, const struct key *client)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};

	TRY(policy_lookup(policy, client, &result));
	if (result.verdict != LOOKUP_BLOCKED)
		return 0;
	return fail(-ECANCELED, "%s would block %s, your SSH client; allow that, or use --force",
		    match_to_text(&policy->rules.lists, result.deciding_match),
		    key_to_text(client));
}

int guard_check_ssh_client(const char *instance_name, const struct policy *policy)
{
	__cleanup(live_index_close) struct live_index index = {};
	__cleanup(journal_close) struct journal journal = {};
	struct policy with_live_rules = *policy;
	struct key client;

	if (!guard_find_ssh_client(&client))
		return 0;
	TRY(journal_open(&journal, get_journal_path(instance_name)));
	TRY(live_index_open(&index, get_live_index_directory(instance_name), &journal));
	with_live_rules.live = live_index_get_rules(&index);
	return guard_check_client(&with_live_rules, &client);
}
