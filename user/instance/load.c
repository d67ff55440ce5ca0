/*
 * Loads run concurrently. At its commit, a load yields to one that started later, or that read the
 * same lists later. A reload starts again if another load has committed meanwhile.
 */
#include "instance/load.h"

#include "instance/build.h"
#include "instance/feed_usage.h"
#include "instance/guard.h"
#include "instance/report.h"
#include "instance/statistics.h"
#include "instance/transaction.h"
#include "instance/view.h"
#include "util/clock.h"
#include "util/parallel.h"

struct load {
	const struct load_request *request;
	struct manifest manifest;
	struct sources sources;
	struct recovery recovery;
	bool may_block_ssh_client;
	struct policy policy;
	struct generation generation;
	bool needs_restart;
	bool is_superseded;
};

static void load_free(struct load *load)
{
	generation_close(&load->generation);
	policy_free(&load->policy);
	recovery_free(&load->recovery);
	sources_free(&load->sources);
	manifest_free(&load->manifest);
}

static bool is_reload(const struct load *load)
{
	return !load->request->options;
}

/* A stored --force covers the client that it was given for, and no later one. */
static bool is_ssh_client_blocked(const struct instance *instance)
{
	__cleanup(snapshot_close) struct snapshot snapshot = {};
	struct key client;

	return guard_find_ssh_client(&client) && !generation_open_snapshot(instance, &snapshot) &&
	       guard_check_client(&snapshot.policy, &client) == -ECANCELED;
}

/* `manifest_error` is the result of reading `active`. New lists can replace a damaged one. */
static int check_instance(const struct load *load, const struct instance *instance,
			  const struct manifest *active, int manifest_error)
{
	const struct load_request *request = load->request;
	bool compares_options =
		request->requires_same_options && attachments_have_program(&instance->attachments);

	if (!instance->control)
		return request->interface_count ? 0 : fail_instance_missing(instance);
	if (manifest_error && (manifest_error != -EBADMSG || is_reload(load) || compares_options))
		return manifest_error;
	if (compares_options && !load_options_equal(&load->manifest.options, &active->options))
		return fail(-EALREADY,
			    "the filter \"%s\" has other lists or options; change them with "
			    "`bloomwall load`, or create a second filter with --name",
			    instance->name);
	return 0;
}

static int repeat_active_load(struct load *load, struct instance_view *view)
{
	int err = generation_files_open(&load->sources.files, &view->instance, SPOOL_PREFIX "*");

	load->needs_restart = view->instance.control->generation > view->instance.generation;
	load->manifest.requested_at_ns = view->manifest.requested_at_ns;
	load->manifest.is_service_load = view->manifest.is_service_load;
	load->manifest.options = exchange(view->manifest.options, (struct load_options){});
	load->may_block_ssh_client =
		load->request->is_forced_reload ||
		(load->manifest.options.force && is_ssh_client_blocked(&view->instance));
	return load->needs_restart ? -EAGAIN : err;
}

/* Makes the checks of the commit early too, so that a mistake does not cost a long read. */
static int prepare_load(struct load *load)
{
	const struct load_request *request = load->request;
	__cleanup(view_close) struct instance_view view = {};
	int err;

	if (!is_reload(load)) {
		TRY(load_options_make_paths_absolute(request->options, &load->manifest.options));
		load->manifest.requested_at_ns = get_boot_time_ns();
		load->manifest.is_service_load = request->failures;
		load->may_block_ssh_client = request->options->force;
	}
	err = view_open(&view, request->instance_name,
			VIEW_MANIFEST | (request->interface_count ? VIEW_ATTACHMENTS : 0));
	if (err && err != -ENOENT && !(err == -EBADMSG && view.instance.control))
		return err;
	TRY(check_instance(load, &view.instance, &view.manifest, err));
	for (size_t i = 0; i < request->interface_count; i++)
		TRY(attachments_request(&view.instance.attachments, &request->interfaces[i]));
	TRY(directory_create(RUN_ROOT));
	return is_reload(load) ? repeat_active_load(load, &view) : 0;
}

static int build_part(void *context, size_t part)
{
	struct load *load = context;

	if (part == 0)
		return build_generation(&load->generation, &load->manifest, &load->policy);
	return snapshot_write(generation_files_find(&load->sources.files, SNAPSHOT_FILE),
			      "the rules in " RUN_ROOT, &load->policy);
}

static int build_load(struct load *load)
{
	load->recovery = (struct recovery){ load->request->instance_name, &load->manifest.options,
					    .failures = &load->manifest.failures };
	if (load->manifest.is_service_load)
		load->sources.recovery = &load->recovery;
	TRY(sources_fetch(&load->sources, load->request->feed_policy));
	load->manifest.read_at_ns = get_boot_time_ns();
	if (!load->manifest.options.block_local)
		TRY(exempt_other_feed_servers(&load->policy, load->request->instance_name));
	TRY(build_policy(&load->policy, &load->sources, exempts_ssh_sessions(&load->manifest)));
	recovery_free(&load->recovery);
	TRY(generation_files_create(&load->sources.files, RUN_ROOT, SNAPSHOT_FILE));
	return parallel_for(2, build_part, load);
}

static int stage_interfaces(struct transaction *transaction, const struct load_request *request)
{
	for (size_t i = 0; i < request->interface_count; i++)
		TRY(transaction_stage_attach(transaction, &request->interfaces[i]));
	vec_for_each(attachment, &transaction->instance.attachments)
		if (request->detaches_unrequested_egress && attachment->attaches_xdp &&
		    !attachment->attaches_egress && attachment->egress.program.id)
			transaction_stage_detach(transaction, attachment, true);
	return 0;
}

static int stage_generation(struct transaction *transaction, struct load *load,
			    const struct manifest *active)
{
	struct settings *settings = &load->generation.settings;
	struct instance *instance = &transaction->instance;
	int manifest_fd;

	if (!instance->control) {
		TRY(transaction_create_instance(transaction, &load->generation));
		TRY(transaction_open_live(transaction));
	} else if (transaction_open_live(transaction)) {
		report_notice("the live entries are unchanged: %s", error_get_text());
	}
	/* Under the lock, since a concurrent `del` may remove the client's allow entry. */
	if (!load->may_block_ssh_client)
		TRY(guard_check_ssh_client(instance->name, &load->policy));
	settings->reads_names |= instance->control->live_key_types >> LIVE_NAMES & 1;
	load->manifest.loaded_at = time(nullptr);
	TRY(assign_counter_slots(instance, active, &load->policy.rules.lists, &load->manifest,
				 settings));
	manifest_fd = TRY(generation_files_create(&load->sources.files, RUN_ROOT, MANIFEST_FILE));
	TRY(manifest_write(manifest_fd, "the manifest in " RUN_ROOT, &load->manifest));
	return transaction_stage_generation(transaction, &load->generation, &load->sources.files);
}

/* A time in the future comes from another time namespace, and is not comparable. */
static bool is_superseded(const struct load *load, const struct manifest *active)
{
	if (active->read_at_ns > get_boot_time_ns())
		return false;
	return active->requested_at_ns > load->manifest.requested_at_ns ||
	       (active->read_at_ns > load->manifest.read_at_ns &&
		load_options_equal(&load->manifest.options, &active->options));
}

static int commit_load(struct load *load)
{
	__cleanup(manifest_free) struct manifest active = {};
	autotransaction struct transaction transaction = {};
	struct instance *instance = &transaction.instance;

	report_progress("attaching");
	TRY(transaction_begin(&transaction, load->request->instance_name,
			      TRANSACTION_WITH_ATTACHMENTS | TRANSACTION_REPLACES_PROGRAMS));
	TRY(check_instance(load, instance, &active,
			   instance->control ? generation_read_manifest(instance, &active) : 0));
	load->needs_restart =
		is_reload(load) && active.requested_at_ns != load->manifest.requested_at_ns;
	if (load->needs_restart)
		return -EAGAIN;
	load->is_superseded =
		is_superseded(load, &active) && !instance->control->update_in_progress;
	TRY(stage_interfaces(&transaction, load->request));
	if (!load->is_superseded)
		TRY(stage_generation(&transaction, load, &active));
	return transaction_commit(&transaction);
}

static int run_steps(struct load *load)
{
	load->sources = (struct sources){ &load->manifest.options, RUN_ROOT,
					  .instance_name = load->request->instance_name,
					  .is_forced_reload = load->request->is_forced_reload,
					  .is_reload = is_reload(load) };
	TRY(prepare_load(load));
	TRY(build_load(load));
	TRY(commit_load(load));
	if (load->is_superseded) {
		report_notice("a later command has loaded lists meanwhile; those stay in force");
		return 0;
	}
	report_lists(&load->policy.rules);
	report_exemptions(&load->policy);
	vec_for_each(failure, &load->manifest.failures)
		report_notice("%s", list_failure_to_text(failure));
	if (load->request->failures)
		*load->request->failures = exchange(load->manifest.failures, (list_failure_vec){});
	remove_unused_feeds();
	return 0;
}

int load_run(const struct load_request *request)
{
	for (;;) {
		__cleanup(load_free) struct load load = { .request = request };
		int err = run_steps(&load);

		if (!load.needs_restart)
			return err;
	}
}
