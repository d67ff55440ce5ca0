#include "instance/recovery.h"

#include "instance/sources.h"
#include "instance/stored_allowlists.h"
#include "list/safety.h"

static void truncate_rule_set(struct rule_set *set, const struct rule_set *checkpoint)
{
	set->ipv4.count = checkpoint->ipv4.count;
	set->ipv6.count = checkpoint->ipv6.count;
	set->names.count = checkpoint->names.count;
	set->name_text.count = checkpoint->name_text.count;
	for (enum family family = 0; family < FAMILIES; family++)
		set->ranges[family].count = checkpoint->ranges[family].count;
}

/* Reading a list only appends, so the counts of `checkpoint` undo it. */
static void truncate_rules(struct rules *rules, const struct rules *checkpoint)
{
	truncate_rule_set(&rules->block, &checkpoint->block);
	truncate_rule_set(&rules->allow, &checkpoint->allow);
	truncate_rule_set(&rules->ignored, &checkpoint->ignored);
	while (rules->lists.count > checkpoint->lists.count)
		free(rules->lists.items[--rules->lists.count].label);
	rules->preset = checkpoint->preset;
}

/* There are none if the instance does not exist, or its state is damaged. */
static const list_vec *get_previous_lists(struct recovery *recovery)
{
	if (!exchange(recovery->has_opened_view, true))
		recovery->view_error = view_open(&recovery->view, recovery->instance_name,
						 VIEW_MANIFEST | VIEW_POLICY);
	if (recovery->view_error)
		view_close(&recovery->view);
	return &recovery->view.snapshot.policy.rules.lists;
}

/* Returns the match options that an image, as the first list, gave to the active load. */
static struct match_options get_previous_preset(const struct instance_view *view)
{
	const struct match_options *preset = &view->snapshot.policy.rules.preset;
	const struct load_options *options = &view->manifest.options;

	return (struct match_options){
		.fpr = options->has_fpr ? 0 : preset->fpr,
		.filter = options->has_filter ? 0 : preset->filter,
		.answers_dns = !options->has_dns_reply && preset->answers_dns,
	};
}

/*
 * Appends the previous `list` to `rules`, and returns 1. Returns 0 for a blocklist that fails the
 * safety checks, which an earlier version or a forced load has accepted.
 */
static int copy_list(const struct recovery *recovery, const struct list_info *list,
		     struct rules *rules)
{
	const struct policy *policy = &recovery->view.snapshot.policy;
	size_t index = list - policy->rules.lists.items;
	struct rules checkpoint = *rules;
	struct rules_mark start = rules_get_mark(rules);
	struct read_options options =
		source_get_read_options(recovery->options, list->label, false);
	int err;

	TRY(policy_copy_list(policy, index, rules));
	if (!index && !checkpoint.lists.count && !options.is_download)
		rules->preset = get_previous_preset(&recovery->view);
	err = list->allows ? 0 : safety_apply(rules, &start, &options);
	if (!err || err == -ENOMEM)
		return err ?: 1;
	truncate_rules(rules, &checkpoint);
	return 0;
}

/* Returns true if `list` is `source`, a file below it, or "source(name)", a part of an image. */
static bool is_from_source(const struct list_info *list, const char *source, bool is_allowlist)
{
	size_t length = strlen(source);
	const char *suffix;
	bool is_image_part;

	if (!length || strncmp(list->label, source, length) != 0)
		return false;
	suffix = list->label + length;
	is_image_part = *suffix && strchr(suffix, '\0')[-1] == ')' && access(list->label, F_OK);
	/* An image contains allowlists too. */
	if (list->allows != is_allowlist && (is_allowlist || !is_image_part))
		return false;
	if (*suffix == '(' && is_image_part)
		return true;
	return !*suffix || (!is_feed_url(source) && (*suffix == '/' || suffix[-1] == '/'));
}

static bool contains_list(const list_vec *lists, const struct list_info *list)
{
	vec_for_each(other, lists)
		if (other->allows == list->allows && streq(other->label, list->label))
			return true;
	return false;
}

/* Appends the stored allowlists of the source `label`. Returns their number, or -errno. */
static int copy_stored_allowlists(const struct recovery *recovery, const char *label,
				  struct rules *rules)
{
	__cleanup(policy_free) struct policy stored = {};
	int count = 0;

	if (stored_allowlists_read(recovery->instance_name, &stored))
		return 0;
	vec_for_each(list, &stored.rules.lists) {
		if (!is_from_source(list, label, true))
			continue;
		TRY(policy_copy_list(&stored, list - stored.rules.lists.items, rules));
		count++;
	}
	return count;
}

int recovery_replace_list(struct recovery *recovery, const char *label, bool is_allowlist, int err,
			  const struct rules *checkpoint, struct rules *rules)
{
	struct error_text message = error_copy_text();
	struct list_failure failure = { (char *)label, message.text, err,
					is_allowlist && is_feed_url(label) ? FAILURE_DEFERRED :
									     FAILURE_OMITTED };
	const list_vec *previous_lists = get_previous_lists(recovery);

	truncate_rules(rules, checkpoint);
	vec_for_each(list, previous_lists)
		if (is_from_source(list, label, is_allowlist) &&
		    (contains_list(&rules->lists, list) || TRY(copy_list(recovery, list, rules))))
			failure.effect = FAILURE_KEPT;
	if (is_allowlist && failure.effect == FAILURE_OMITTED &&
	    TRY(copy_stored_allowlists(recovery, label, rules)))
		failure.effect = FAILURE_KEPT;
	return list_failures_add(recovery->failures, failure);
}

static bool has_effect(const list_failure_vec *failures, enum failure_effect effect)
{
	vec_for_each(failure, failures)
		if (failure->effect == effect)
			return true;
	return false;
}

static bool contains_blocklist(const list_vec *lists)
{
	vec_for_each(list, lists)
		if (!list->allows)
			return true;
	return false;
}

static int restore_previous_lists(struct recovery *recovery, struct rules *rules)
{
	bool is_deferred = has_effect(recovery->failures, FAILURE_DEFERRED);
	const list_vec *previous_lists;

	if (!is_deferred &&
	    (!has_effect(recovery->failures, FAILURE_OMITTED) || contains_blocklist(&rules->lists)))
		return 0;
	previous_lists = get_previous_lists(recovery);
	/* Only a failed load preserves active rules that cannot be copied. */
	if (recovery->view_error && recovery->view_error != -ENOENT)
		return fail(recovery->failures->items->error, "%s",
			    recovery->failures->items->message);
	if (is_deferred)
		truncate_rules(rules, &(struct rules){});
	vec_for_each(list, previous_lists)
		if (is_deferred || !list->allows)
			TRY(copy_list(recovery, list, rules));
	vec_for_each(failure, recovery->failures)
		if (!is_deferred && contains_blocklist(&rules->lists))
			failure->effect = FAILURE_KEPT;
	return 0;
}

int recovery_finish(struct recovery *recovery, struct rules *rules)
{
	TRY(restore_previous_lists(recovery, rules));
	if (!has_effect(recovery->failures, FAILURE_DEFERRED) &&
	    stored_allowlists_write(recovery->instance_name, rules))
		report_notice("cannot store a copy of the allowlists: %s", error_get_text());
	return 0;
}

void recovery_free(struct recovery *recovery)
{
	view_close(&recovery->view);
}
