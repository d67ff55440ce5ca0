#include "instance/report.h"

#define MAX_REPORTED_EXEMPTIONS 30

struct rule_location get_rule_location(const list_vec *lists, const struct rule_match *match)
{
	const struct list_info *list;

	if (KIND_BIT(match->kind) & LIVE_KINDS || !lists->count)
		return (struct rule_location){};
	list = &lists->items[find_list_index(lists, match->rule.origin)];
	return (struct rule_location){ list->label, match->rule.origin - list->first_origin + 1 };
}

const char *match_format(struct path *buffer, const list_vec *lists, const struct rule_match *match)
{
	struct rule_location location = get_rule_location(lists, match);
	struct key key;

	rule_get_key(&match->rule, &key);
	if (!location.list)
		return path_format(buffer, "the live entry %s", key_to_text(&key));
	return path_format(buffer, "%s at %s:%u", key_to_text(&key), location.list, location.line);
}

const char *exemption_format(struct path *buffer, const list_vec *lists,
			     const struct exemption_record *exemption)
{
	struct key key;

	rule_get_key(&exemption->spared, &key);
	return path_format(buffer, "%s %s, from %s", guard_reason_get_name(exemption->reason),
			   key_to_text(&key), match_to_text(lists, &exemption->overridden));
}

const char *list_format(struct path *buffer, const struct list_info *list)
{
	return path_format(buffer, "%s: %llu %s%s, %llu skipped, %llu unreadable", list->label,
			   list->entries, list->allows ? "allowed " : "",
			   list->entries == 1 ? "entry" : "entries", list->skipped,
			   list->unreadable);
}

void report_lists(const struct rules *rules)
{
	vec_for_each(list, &rules->lists)
		report_notice("%s", list_to_text(list));
}

/* This follows a commit, so a failure must not fail the command. */
void report_exemptions(const struct policy *policy)
{
	autovec exemption_vec exemptions = {};

	if (policy_find_exemptions(policy, ALL_KINDS, &exemptions))
		report_notice("cannot list what the guard spared: %s", error_get_text());
	for (size_t i = 0; i < min(exemptions.count, MAX_REPORTED_EXEMPTIONS); i++)
		report_notice("spared the %s",
			      exemption_to_text(&policy->rules.lists, &exemptions.items[i]));
	if (exemptions.count > MAX_REPORTED_EXEMPTIONS)
		report_notice("the guard spared more entries; `bloomwall status` lists them");
}
