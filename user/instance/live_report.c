#include "instance/live_report.h"

#include "instance/report.h"
#include "policy/live_rules.h"

#define MAX_NOTICES 20

struct live_report {
	const struct policy *policy;
	struct lookup_result result;
	u64 notice_count;
	bool has_undeletable_key;
};

#define report_limited(report, ...) \
	((report)->notice_count++ < MAX_NOTICES ? report_notice(__VA_ARGS__) : (void)0)

static int report_deletion(struct live_report *report, const struct key *key)
{
	struct live_rules before = report->policy->live;
	const struct rule_match *match;
	struct rule rule = rule_from_key(key);
	struct path advice;
	size_t set_index;
	bool was_live;

	*advice.text = '\0';
	before.set_count--;
	was_live = live_rules_has_key(&before, key);
	TRY(policy_lookup(report->policy, key, &report->result));
	if (report->result.verdict != LOOKUP_BLOCKED) {
		if (!was_live)
			report_limited(report, "there is no live entry %s", key_to_text(key));
		return 0;
	}
	match = report->result.deciding_match;
	report->has_undeletable_key |= !was_live;
	if (match->kind == RULE_LIVE_BAN &&
	    live_rules_find(&report->policy->live, false, &rule, &set_index)) {
		report_limited(report,
			       "%s is still banned by another owner; `bloomwall bans` lists them",
			       key_to_text(key));
		return 0;
	}
	/* An allow entry for a partly blocked key would exempt far more than is blocked. */
	if (!report->result.is_partial)
		path_format(&advice, "; %s`bloomwall allow %s`",
			    match->kind == RULE_LIVE_BAN ? "delete that, or use " :
							   "to let it pass, use ",
			    key_to_text(key));
	report_limited(report, "%s%s%s blocked %sby %s%s",
		       was_live ? "" : "there is no live entry ", key_to_text(key),
		       was_live ? " is still" : "; it is",
		       report->result.is_partial ? "in part " : "",
		       match_to_text(&report->policy->rules.lists, match), advice.text);
	return 0;
}

static int report_overridden_ban(struct live_report *report, const struct key *key)
{
	const struct lookup_result *result = &report->result;

	TRY(policy_lookup(report->policy, key, &report->result));
	if ((result->is_partial ? result->remainder_verdict : result->verdict) == LOOKUP_ALLOWED)
		report_limited(report,
			       "%s%s is allowed and still passes; `bloomwall check` shows why",
			       result->is_partial ? "part of " : "", key_to_text(key));
	return 0;
}

static void report_shortened_ban(struct live_report *report, const struct live_edit *ban)
{
	u64 previous_ttl_ms = live_edit_get_ttl(ban, report->policy->live.now_ms);
	struct key key;

	record_get_key(ban->record, &key);
	report_limited(report, "shortened the ban of %s from %s to %s", key_to_text(&key),
		       ttl_to_text(previous_ttl_ms), ttl_to_text(record_get_ttl(ban->record)));
}

static int report_spared_ranges(struct live_report *report)
{
	autovec exemption_vec exemptions = {};
	struct policy edits_only = *report->policy;

	edits_only.live.sets += edits_only.live.set_count - 1;
	edits_only.live.set_count = 1;
	TRY(policy_find_exemptions(&edits_only, LIVE_KINDS, &exemptions));
	vec_for_each(exemption, &exemptions)
		report_limited(report, "spared the %s",
			       exemption_to_text(&report->policy->rules.lists, exemption));
	return 0;
}

static int report_edits(struct live_report *report, const live_edit_vec *edits)
{
	enum live_action action = edits->items->record->action;
	struct layers allow_layers;
	struct key key;

	if (action == LIVE_BAN)
		TRY(report_spared_ranges(report));
	/* Most instances allow nothing, and then a large batch of bans needs no lookups. */
	policy_get_layers(report->policy, ALLOW_KINDS, &allow_layers);
	if (action == LIVE_ALLOW || (action == LIVE_BAN && !allow_layers.count))
		return 0;
	vec_for_each(edit, edits) {
		record_get_key(edit->record, &key);
		TRY(action == LIVE_BAN ? report_overridden_ban(report, &key) :
					 report_deletion(report, &key));
	}
	return 0;
}

int report_live_edits(const struct policy *policy, const live_edit_vec *edits,
		      const live_edit_vec *shortened_bans)
{
	struct live_report report = { .policy = policy };

	vec_for_each(ban, shortened_bans)
		report_shortened_ban(&report, ban);
	if (report_edits(&report, edits))
		report_notice("cannot check the effect of the edit: %s", error_get_text());
	if (report.notice_count > MAX_NOTICES)
		report_notice("%llu similar notices were omitted",
			      report.notice_count - MAX_NOTICES);
	lookup_result_free(&report.result);
	return report.has_undeletable_key;
}
