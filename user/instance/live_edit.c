#include "instance/live_edit.h"

#include "instance/guard.h"
#include "instance/live_report.h"
#include "instance/transaction.h"
#include "instance/view.h"
#include "list/coverage.h"
#include "live/expiry.h"
#include "policy/search.h"
#include "util/sort.h"

typedef VEC(struct range) range_vec;

struct live_change {
	enum live_action action;
	byte_vec guarded_records; /* with the guard's exclusions */
	live_edit_vec edits;	  /* as requested, or of `guarded_records` */
	struct live_batch batch;
	struct snapshot
		snapshot; /* its policy gets the live rules as they will be after the change */
	struct live_index index;
	/* A copy of the active generation whose programs read names, if one is needed. */
	struct generation generation;
	generation_file_vec files;
};

static void live_change_free(struct live_change *change)
{
	generation_files_close(&change->files);
	generation_close(&change->generation);
	live_batch_free(&change->batch);
	live_index_close(&change->index);
	snapshot_close(&change->snapshot);
	vec_free(&change->edits);
	vec_free(&change->guarded_records);
}

static int set_records(struct live_change *change, const byte_vec *records)
{
	change->edits.count = 0;
	return live_edits_parse(&change->edits, records->items, records->count,
				get_timestamp().boot_ms, 0);
}

/* The tables spare the hosts that the load found, so only those that are new need an exclusion. */
static int find_exclusion_candidates(const struct policy *policy, const protected_host_vec *hosts,
				     enum family family, range_vec *candidates)
{
	TRY(vec_append(candidates, local_blocks[family].ranges, local_blocks[family].count));
	vec_for_each(host, hosts) {
		struct rule rule = { (enum key_kind)family,
				     .range = range_from_address(host->address) };
		origin_t origin;

		if (host->family == family &&
		    !rule_set_find_equal(&policy->protected_rules, &rule, &origin))
			TRY(vec_push(candidates, rule.range));
	}
	return sort_by_wide_key(candidates->items, candidates->count, sizeof(struct range));
}

static int add_exclusions(struct live_change *change)
{
	autovec range_vec ipv4_candidates = {}, ipv6_candidates = {};
	autovec protected_host_vec hosts = {};
	struct annotation annotation;
	struct exclusions exclusions;
	struct key key;

	TRY(guard_find_protected_hosts(&hosts, SEARCH_FIRST_ROUTES));
	TRY(find_exclusion_candidates(&change->snapshot.policy, &hosts, IPV4, &ipv4_candidates));
	TRY(find_exclusion_candidates(&change->snapshot.policy, &hosts, IPV6, &ipv6_candidates));
	vec_for_each(edit, &change->edits) {
		const range_vec *candidates =
			edit->record->kind == KEY_IPV4 ? &ipv4_candidates : &ipv6_candidates;
		size_t offset = change->guarded_records.count;

		record_get_key(edit->record, &key);
		exclusions.count = 0;
		if (key.kind != KEY_NAME &&
		    exclusions_select(&exclusions, key.range, candidates->items, candidates->count))
			return fail(-E2BIG,
				    "%s covers more than %d gateways and resolvers; narrow it",
				    key_to_text(&key), MAX_EXCLUSIONS);
		TRY(record_append(&change->guarded_records, LIVE_BAN, &key,
				  record_get_ttl(edit->record), &exclusions));
		record_get_annotation(edit->record, &annotation);
		TRY(record_annotate(&change->guarded_records, offset, &annotation));
	}
	return set_records(change, &change->guarded_records);
}

static int build_batch(struct live_change *change, struct live_store *store)
{
	TRY(live_store_open_index(store, &change->index));
	TRY(live_batch_build(&change->batch, &change->edits, &change->index));
	change->snapshot.policy.live = change->batch.rules;
	return 0;
}

/* Fails if the change would block too much of the Internet, or the SSH client. */
static int check_lockout(const struct live_change *change)
{
	struct policy before = change->snapshot.policy;
	struct key client, key;
	bool has_client, affects_client = false;

	if (change->action != LIVE_BAN && change->action != LIVE_DELETE)
		return 0;
	if (change->action == LIVE_BAN)
		TRY(coverage_check(&before.live.sets[before.live.set_count - 1].bans,
				   &(struct coverage_scope){}));
	has_client = guard_find_ssh_client(&client);
	vec_for_each(edit, &change->edits) {
		record_get_key(edit->record, &key);
		affects_client |= has_client && key.kind == client.kind &&
				  range_contains(key.range, client.range);
	}
	before.live.set_count--;
	/* If the client is blocked already, a deletion does no harm and may restore its access. */
	if (!affects_client ||
	    (change->action == LIVE_DELETE && guard_check_client(&before, &client)))
		return 0;
	return guard_check_client(&change->snapshot.policy, &client);
}

static bool adds_names(const struct live_change *change)
{
	vec_for_each(edit, &change->edits)
		if (edit->record->kind == KEY_NAME)
			return !is_removal(change->action);
	return false;
}

/* The programs of a generation without names have no code for them, so they must be replaced. */
static int enable_names(struct transaction *transaction, struct live_change *change, bool had_names)
{
	struct instance *instance = &transaction->instance;
	int err = generation_open(instance, instance->generation, &change->generation);

	/* Another version's settings cannot be read, but programs that have live names read them.
	 */
	if (err)
		return err == -EPROTO && had_names ? 0 : err;
	if (exchange(change->generation.settings.reads_names, true))
		return 0;
	TRY(generation_files_open(&change->files, instance,
				  "{" MANIFEST_FILE "," SNAPSHOT_FILE "," SPOOL_PREFIX "*}"));
	return transaction_stage_generation(transaction, &change->generation, &change->files);
}

static bool has_live_names(const struct instance *instance)
{
	return instance->control && instance->control->live_key_types >> LIVE_NAMES & 1;
}

static int stage_change(struct transaction *transaction, struct live_change *change, bool force)
{
	struct instance *instance = &transaction->instance;
	bool had_names = has_live_names(instance);

	if (instance->control)
		TRY(generation_open_snapshot(instance, &change->snapshot));
	TRY(transaction_open_live_for_edit(transaction));
	/* A journal that was restored from a backup can bring the first names too. */
	if (!change->snapshot.policy.rules.block.names.count &&
	    (adds_names(change) || has_live_names(instance)))
		TRY(enable_names(transaction, change, had_names));
	if (change->action == LIVE_BAN && !change->snapshot.policy.block_local)
		TRY(add_exclusions(change));
	TRY(build_batch(change, &transaction->live));
	if (!force)
		TRY(check_lockout(change));
	transaction_stage_live_edits(transaction, &change->batch);
	return 0;
}

int instance_edit_live_entries(const char *name, const byte_vec *records, bool force)
{
	__cleanup(live_change_free) struct live_change change = {};
	autotransaction struct transaction transaction = {};

	TRY(set_records(&change, records));
	change.action = change.edits.count ? change.edits.items->record->action : LIVE_BAN;
	TRY(transaction_begin(&transaction, name, 0));
	/* The entries that a detached instance has left behind can still be deleted. */
	if (!transaction.instance.control &&
	    (!is_removal(change.action) || access(get_journal_path(name), F_OK)))
		return fail_instance_missing(&transaction.instance);
	if (!change.edits.count)
		return 0;
	TRY(stage_change(&transaction, &change, force));
	TRY(transaction_commit(&transaction));
	return report_live_edits(&change.snapshot.policy, &change.edits,
				 &change.batch.shortened_bans);
}

/* Returns 1 if opening the live store has work to do, 0, or -errno. It takes no lock. */
static int check_maintenance_due(const char *name)
{
	__cleanup(view_close) struct instance_view view = {};
	struct timestamp now = get_timestamp();
	int err = view_open(&view, name, 0);
	autoclose int outer_fd = -1;
	struct live_header header;

	if (err)
		return err == -ENOENT ? 0 : err;
	outer_fd =
		TRY(instance_open_map(&view.instance, (struct map_selector){ .kind = MAP_LIVE }));
	TRY(live_map_read_header(outer_fd, &header));
	return header.layout == LIVE_LAYOUT &&
	       (expiry_is_scan_due(&header, now) || expiry_has_clock_advanced(&header, now) ||
		has_unstored_journal(name));
}

int instance_maintain_live_entries(const char *name)
{
	__cleanup(live_change_free) struct live_change change = {};
	autotransaction struct transaction transaction = {};
	bool had_names;

	if (!TRY(check_maintenance_due(name)))
		return 0;
	TRY(transaction_begin(&transaction, name, 0));
	had_names = has_live_names(&transaction.instance);
	TRY(transaction_open_live(&transaction));
	if (!had_names && has_live_names(&transaction.instance))
		TRY(enable_names(&transaction, &change, had_names));
	return transaction_commit(&transaction);
}
