#include "cli/keys.h"
#include "cli/output.h"
#include "instance/build.h"
#include "instance/report.h"
#include "instance/view.h"
#include "shared/addresses.h"
#include "table/names.h"

struct checker {
	struct instance_view view;  /* with --list, it has only the policy */
	struct mapping cache_lines; /* the kernel's tables, if they can be read */
	struct lookup_result result;
	bool json;
	bool has_blocked_key;
};

struct check_result {
	enum lookup_verdict verdict;
	bool is_partial;
	bool is_false_positive; /* blocked, although no rule matches */
	bool has_rule;
	struct key rule;
	struct rule_location location;
	const char *spared_as;
};

static const char *const verdict_names[] = {
	[LOOKUP_UNLISTED] = "unlisted",
	[LOOKUP_BLOCKED] = "blocked",
	[LOOKUP_ALLOWED] = "allowed",
	[LOOKUP_SPARED] = "spared",
};

static void checker_close(struct checker *checker)
{
	lookup_result_free(&checker->result);
	mapping_free(&checker->cache_lines);
	view_close(&checker->view);
}

static int open_lists(struct checker *checker, const struct invocation *invocation)
{
	struct policy *policy = &checker->view.snapshot.policy;

	for (size_t i = 0; i < invocation->operand_count; i++)
		if (streq(invocation->operands[i], "-") &&
		    strings_contain(&invocation->load.lists, "-"))
			return fail(-EINVAL, "standard input cannot be both the list and the keys; "
					     "put one in a file");
	TRY(build_temporary_policy(policy, &invocation->load));
	/* A key may be unlisted only because its line gave no entry. */
	vec_for_each(list, &policy->rules.lists)
		if (list->skipped || list->unreadable)
			report_notice("%s", list_to_text(list));
	return 0;
}

static int open_instance(struct checker *checker, const struct invocation *invocation)
{
	struct generation *generation = &checker->view.generation;

	if (!load_options_is_empty(&invocation->load))
		return fail(-EINVAL, "these options apply to lists; name some with --list");
	TRY(view_open(&checker->view, invocation->name,
		      VIEW_POLICY | VIEW_LIVE_RULES | VIEW_OPTIONAL_TABLES));
	view_report_interrupted_update(&checker->view);
	if (!generation->tables.count)
		return 0;
	return table_maps_mmap(&generation->tables, &generation->settings.tables,
			       &checker->cache_lines);
}

static bool is_match_in_tables(const struct tables *tables, const struct key *key)
{
	if (key->kind == KEY_NAME)
		return name_tables_match(tables, key->name, key->name_length) >= 0;
	if (key->kind == KEY_IPV4)
		return match_address(tables, IPV4, address_from_number(IPV4, key->range.first)) >=
		       0;
	return match_address(tables, IPV6, address_from_number(IPV6, key->range.first)) >= 0;
}

/*
 * Compares the last lookup with the kernel's tables, which have no live entries. Returns 1 if they
 * match a key that no list blocks, 0 if they agree, or -errno.
 */
static int detect_false_positive(const struct checker *checker, const struct key *key)
{
	const struct tables *tables = &checker->view.generation.settings.tables;
	const struct rule_match *match =
		lookup_result_decide(&checker->result, ALL_KINDS & ~LIVE_KINDS);
	bool is_listed = match && match->kind == RULE_LIST_BLOCK;
	bool is_single_key = key->kind == KEY_NAME ? key->scope == SCOPE_SELF :
						     range_is_single_address(key->range);

	if (!checker->cache_lines.data || !is_single_key ||
	    is_match_in_tables(tables, key) == is_listed)
		return 0;
	if (tables->exact || is_listed)
		return fail(
			-EBADMSG,
			"the stored rules differ from the kernel's tables; run `bloomwall reload`");
	return 1;
}

static int evaluate_key(struct checker *checker, const struct key *key, struct check_result *check)
{
	const struct policy *policy = &checker->view.snapshot.policy;
	struct lookup_result *result = &checker->result;

	TRY(policy_lookup(policy, key, result));
	check->is_false_positive = TRY(detect_false_positive(checker, key)) &&
				   !lookup_result_find(result, ALLOW_KINDS | BLOCKING_KINDS);
	check->verdict = check->is_false_positive ? LOOKUP_BLOCKED : result->verdict;
	check->is_partial = result->is_partial;
	check->has_rule = result->deciding_match && !check->is_false_positive;
	check->location = (struct rule_location){};
	check->spared_as = check->verdict == LOOKUP_SPARED ?
				   guard_reason_get_name(result->guard_reason) :
				   nullptr;
	if (check->has_rule) {
		rule_get_key(&result->deciding_match->rule, &check->rule);
		check->location = get_rule_location(&policy->rules.lists, result->deciding_match);
	}
	return 0;
}

static int print_result_json(const struct key *key, const struct check_result *check)
{
	const char *list = check->location.list;

	return print_json(json_pack("{ss sb ss sb sb sb ss* so* so* ss*}", "key", key_to_text(key),
				    "blocked", check->verdict == LOOKUP_BLOCKED, "verdict",
				    verdict_names[check->verdict], "partly", check->is_partial,
				    "false_positive", check->is_false_positive, "live",
				    check->has_rule && !list, "rule",
				    check->has_rule ? key_to_text(&check->rule) : nullptr, "list",
				    list ? json_escaped_string(list) : nullptr, "line",
				    list ? json_integer(check->location.line) : nullptr,
				    "spared_as", check->spared_as));
}

static void print_result(const struct key *key, const struct check_result *check)
{
	const char *text = key_to_text(key);

	fputs(text, stdout);
	if (!check->has_rule) {
		puts(check->is_false_positive ?
			     " is blocked: a false positive, which matches no entry" :
			     " passes: not listed");
		return;
	}
	if (check->verdict == LOOKUP_SPARED)
		printf(" passes: spared as a %s, from ", check->spared_as);
	else if (check->verdict == LOOKUP_ALLOWED)
		fputs(" passes: allowed by ", stdout);
	else
		fputs(check->is_partial ? " is blocked in part by " : " is blocked by ", stdout);
	/* inet_ntop() costs as much as the lookup, so an equal rule reuses the key's text. */
	fputs(key->kind != KEY_NAME && ranges_equal(key->range, check->rule.range) ?
		      text :
		      key_to_text(&check->rule),
	      stdout);
	if (!check->location.list) {
		puts(", a live entry");
		return;
	}
	fputs(" at ", stdout);
	print_escaped(stdout, check->location.list);
	printf(":%u\n", check->location.line);
}

static int check_key(void *context, const struct key *key)
{
	struct checker *checker = context;
	struct check_result check;

	TRY(evaluate_key(checker, key, &check));
	checker->has_blocked_key |= check.verdict == LOOKUP_BLOCKED;
	if (checker->json)
		return print_result_json(key, &check);
	print_result(key, &check);
	return 0;
}

int check_command(struct invocation *invocation)
{
	__cleanup(checker_close) struct checker checker = { .json = invocation->json };

	TRY(invocation->load.lists.count ? open_lists(&checker, invocation) :
					   open_instance(&checker, invocation));
	clear_progress();
	TRY(visit_key_operands(invocation, check_key, &checker));
	return !checker.has_blocked_key;
}
