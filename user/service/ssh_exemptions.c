#include "service/ssh_exemptions.h"

#include "instance/build.h"
#include "instance/guard.h"
#include "instance/view.h"
#include "policy/lookup.h"

static bool contains_session(const protected_host_vec *hosts, const struct protected_host *session)
{
	vec_for_each(host, hosts)
		if (host->reason == GUARD_SSH_SESSION && host->family == session->family &&
		    host->address == session->address)
			return true;
	return false;
}

/* Returns -ESTALE if a session that is in `hosts` and not in `other_hosts` has `verdict`. */
static int check_difference(const struct policy *policy, const protected_host_vec *hosts,
			    const protected_host_vec *other_hosts, enum lookup_verdict verdict)
{
	__cleanup(lookup_result_free) struct lookup_result result = {};

	vec_for_each(host, hosts) {
		struct key key = { (enum key_kind)(host->family % FAMILIES),
				   .range = range_from_address(host->address) };

		if (host->reason != GUARD_SSH_SESSION || contains_session(other_hosts, host))
			continue;
		TRY(policy_lookup(policy, &key, &result));
		if (result.verdict == verdict)
			return -ESTALE;
	}
	return 0;
}

int check_ssh_exemptions(void *name)
{
	__cleanup(view_close) struct instance_view view = {};
	const struct policy *policy = &view.snapshot.policy;
	autovec protected_host_vec sessions = {};

	/* A load reports the same notices, which would repeat with every check. */
	messages_set_sink(nullptr);
	TRY(view_open(&view, name, VIEW_MANIFEST | VIEW_POLICY));
	if (!exempts_ssh_sessions(&view.manifest))
		return 0;
	TRY(guard_find_ssh_sessions(&sessions));
	TRY(check_difference(policy, &sessions, &policy->protected_hosts, LOOKUP_BLOCKED));
	return check_difference(policy, &policy->protected_hosts, &sessions, LOOKUP_SPARED);
}
