#include "instance/change.h"

#include "instance/guard.h"
#include "instance/load.h"
#include "instance/transaction.h"

/* Returns 1 if it has added the interface, 0 if the instance does not exist, or -errno. */
static int add_interface(const char *name, const struct attach_options *interface, bool force)
{
	autotransaction struct transaction transaction = {};
	__cleanup(snapshot_close) struct snapshot snapshot = {};

	TRY(transaction_begin(&transaction, name, TRANSACTION_WITH_ATTACHMENTS));
	if (!transaction.instance.control)
		return 0;
	TRY(transaction_stage_attach(&transaction, interface));
	if (!force) {
		TRY(generation_open_snapshot(&transaction.instance, &snapshot));
		TRY(guard_check_ssh_client(name, &snapshot.policy));
	}
	TRY(transaction_commit(&transaction));
	return 1;
}

int instance_attach(const char *name, const struct attach_options *interface,
		    const struct load_options *options)
{
	/* The same lists are read again, since the operator may have edited them. */
	struct load_request request = { name,	   options, FEED_REFRESH,
					interface, 1,	    .requires_same_options = true };
	int err = -EALREADY;

	if (!load_options_is_empty(options))
		return load_run(&request);
	/* Another command may create the instance between the two steps. */
	while (err == -EALREADY && !TRY(add_interface(name, interface, options->force)))
		err = load_run(&request);
	return err == -EALREADY ? 0 : err;
}

int instance_load(const char *name, const struct load_options *options)
{
	return load_run(&(struct load_request){ name, options, .feed_policy = FEED_REFRESH });
}

int instance_reload(const char *name, bool force)
{
	return load_run(&(struct load_request){ name, .feed_policy = FEED_REFRESH,
						.is_forced_reload = force });
}

int instance_enforce(const char *name, const struct attach_options *interfaces, size_t count,
		     const struct load_options *options, list_failure_vec *failures)
{
	return load_run(&(struct load_request){ name, options, FEED_OFFLINE, interfaces, count,
						.detaches_unrequested_egress = true,
						.failures = failures });
}

int instance_detach(const char *name, const char *interface_name, bool force)
{
	autotransaction struct transaction transaction = {};
	struct instance *instance = &transaction.instance;
	struct attachment *selected = nullptr;
	int err = transaction_begin(&transaction, name,
				    TRANSACTION_WITH_ATTACHMENTS | TRANSACTION_REPLACES_PROGRAMS);

	/* The programs are in another namespace, but the name can be freed. */
	if (err == -EEXIST && transaction.is_locked && force && !interface_name)
		return instance_remove(instance);
	TRY(err);
	if (!instance->control) {
		TRY(instance_remove(instance));
		return fail_instance_missing(instance);
	}
	if (interface_name)
		TRY(attachments_find(&instance->attachments, interface_name, &selected));
	if (selected && !is_attached(selected))
		return fail(-ENOENT, "the filter \"%s\" is not attached to %s", name,
			    interface_name);
	vec_for_each(attachment, &instance->attachments)
		if (!selected || attachment == selected)
			transaction_stage_detach(&transaction, attachment, false);
	return transaction_commit(&transaction);
}
