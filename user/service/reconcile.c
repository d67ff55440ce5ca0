#include "service/reconcile.h"

#include "instance/change.h"
#include "instance/status.h"
#include "service/inputs.h"
#include "service/managed_interfaces.h"

struct reconciler {
	struct status initial_status;
	const char *name;
	const struct config *config;
	struct reconcile_state *state;
	struct inputs inputs;
	bool filter_exists;
	int first_error;
	struct error_text first_error_text;
};

static void reconciler_free(struct reconciler *reconciler)
{
	inputs_free(&reconciler->inputs);
	status_free(&reconciler->initial_status);
}

/* A failed step does not stop the others: the first error is saved, and later ones are logged. */
static void record_result(struct reconciler *reconciler, int err)
{
	if (!err)
		return;
	if (!reconciler->first_error) {
		reconciler->first_error = err;
		reconciler->first_error_text = error_copy_text();
	} else if (!streq(error_get_text(), reconciler->first_error_text.text)) {
		report_notice("%s", error_get_text());
	}
}

static const struct interface_status *find_attachment(const struct reconciler *reconciler,
						      const char *interface)
{
	vec_for_each(attachment, &reconciler->initial_status.interfaces)
		if (streq(attachment->name, interface))
			return attachment;
	return nullptr;
}

/* The kernel runs one XDP mode at a time, so changing it would briefly stop filtering. */
static struct attach_options make_attach_options(const struct reconciler *reconciler,
						 const char *interface)
{
	const struct interface_status *attachment = find_attachment(reconciler, interface);
	struct attach_options options = reconciler->config->attach;

	options.interface = interface;
	if (attachment && options.mode && options.mode != attachment->mode) {
		report_notice("%s stays in %s mode; to change it, detach it and reload the service",
			      interface, attach_mode_names[attachment->mode]);
		options.mode = MODE_AUTO;
	}
	return options;
}

/* A feed that awaits its first download is no error, unless it holds back other lists. */
static bool is_failure_expected(const struct list_failure *failure)
{
	return is_feed_url(failure->label) && failure->error == -ENODATA &&
	       failure->effect == FAILURE_OMITTED;
}

static int load_rules(struct reconciler *reconciler, const struct attach_options *interfaces,
		      size_t interface_count)
{
	__cleanup(list_failures_free) list_failure_vec failures = {};
	struct reconcile_state *state = reconciler->state;
	const struct inputs *inputs = &reconciler->inputs;
	u32 busy_file_count = 0;

	TRY(instance_enforce(reconciler->name, interfaces, interface_count, &inputs->request,
			     &failures));
	/* A load without lists logs nothing else. */
	if (reconciler->initial_status.entries && !inputs->request.lists.count)
		report_notice(
			"the configuration names no list, so the previous lists were unloaded");
	reconciler->filter_exists = true;
	state->load_count++;
	state->failed_list_count = 0;
	vec_for_each(failure, &failures) {
		state->failed_list_count += !is_failure_expected(failure);
		busy_file_count += failure->error == -ETXTBSY;
	}
	/* If a file changed during the load, the fingerprint may not describe what was loaded. */
	state->fingerprint =
		inputs_are_stale(inputs) || busy_file_count != inputs->busy_file_count ?
			0 :
			inputs->fingerprint;
	return 0;
}

/* Passes the interfaces that are already attached, so that `egress` applies to them. */
static int reload_rules(struct reconciler *reconciler)
{
	autovec VEC(struct attach_options) interfaces = {};

	vec_for_each(interface, &reconciler->config->interfaces)
		if (find_attachment(reconciler, *interface))
			TRY(vec_push(&interfaces, make_attach_options(reconciler, *interface)));
	return load_rules(reconciler, interfaces.items, interfaces.count);
}

static int attach_interface(struct reconciler *reconciler, const char *interface)
{
	struct load_options keep_rules = { .force = reconciler->config->load.force };
	struct attach_options options = make_attach_options(reconciler, interface);

	if (reconciler->filter_exists)
		TRY(instance_attach(reconciler->name, &options, &keep_rules));
	else
		TRY(load_rules(reconciler, &options, 1));
	report_notice("filtering on %s", interface);
	return 0;
}

/* Returns the ifindex of configured interface `index` if it is a new device, or 0. */
static u32 get_new_ifindex(const struct config *config, const struct reconcile_state *state,
			   size_t index)
{
	u32 ifindex = if_nametoindex(config->interfaces.items[index]);

	return ifindex == state->attached_ifindex[index] ? 0 : ifindex;
}

static int reconcile_interface(struct reconciler *reconciler, size_t index)
{
	const char *interface = reconciler->config->interfaces.items[index];
	u32 ifindex = get_new_ifindex(reconciler->config, reconciler->state, index);

	if (!ifindex)
		return 0;
	if (!find_attachment(reconciler, interface))
		TRY(attach_interface(reconciler, interface));
	TRY(managed_interfaces_add(reconciler->name, interface));
	reconciler->state->attached_ifindex[index] = ifindex;
	return 0;
}

static int detach_unconfigured_interfaces(const struct reconciler *reconciler)
{
	__cleanup(strings_free) string_vec managed_interfaces = {};

	TRY(managed_interfaces_list(reconciler->name, &managed_interfaces));
	vec_for_each(interface, &managed_interfaces) {
		if (strings_contain(&reconciler->config->interfaces, *interface))
			continue;
		if (find_attachment(reconciler, *interface)) {
			report_notice("detaching from %s, which is no longer configured",
				      *interface);
			TRY(instance_detach(reconciler->name, *interface, false));
		}
		TRY(managed_interfaces_remove(reconciler->name, *interface));
	}
	return 0;
}

bool reconcile_has_new_interface(const struct config *config, const struct reconcile_state *state)
{
	for (size_t i = 0; i < config->interfaces.count; i++)
		if (get_new_ifindex(config, state, i))
			return true;
	return false;
}

int reconcile_filter(const char *name, const struct config *config, struct reconcile_state *state)
{
	__cleanup(reconciler_free) struct reconciler reconciler = {
		.name = name,
		.config = config,
		.state = state,
	};

	TRY(inputs_collect(&reconciler.inputs, config));
	/* A load repairs most other causes of a failed query, so only -ENOENT means "absent". */
	reconciler.filter_exists = query_status(name, &reconciler.initial_status) != -ENOENT;
	if (reconciler.filter_exists && reconciler.inputs.fingerprint != state->fingerprint)
		record_result(&reconciler, reload_rules(&reconciler));
	for (size_t i = 0; i < config->interfaces.count; i++)
		record_result(&reconciler, reconcile_interface(&reconciler, i));
	if (reconciler.first_error)
		return fail(reconciler.first_error, "%s", reconciler.first_error_text.text);
	TRY(detach_unconfigured_interfaces(&reconciler));
	/* The retries that follow rebuild nothing, until a list has changed or has been closed. */
	if (state->failed_list_count)
		return fail(-ENODATA,
			    "%u of the lists failed to load; `bloomwall status` has the causes",
			    state->failed_list_count);
	return 0;
}
