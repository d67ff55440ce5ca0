#include "instance/transaction.h"

#include <fcntl.h>
#include <sys/file.h>

#include "instance/activation.h"
#include "instance/owner.h"
#include "util/random.h"

static int acquire_lock(struct transaction *transaction)
{
	const char *path = get_lock_path(&transaction->instance);
	autoclose int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	bool is_locked = fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB);

	if (!is_locked && fd >= 0 && errno == EWOULDBLOCK) {
		report_progress("waiting for another command");
		is_locked = !flock(fd, LOCK_EX);
	}
	if (!is_locked)
		return fail(-errno, "cannot lock %s: %m", path);
	transaction->lock_fd = take_fd(fd);
	transaction->is_locked = true;
	messages_defer();
	return 0;
}

static void release_transaction(struct transaction *transaction)
{
	if (transaction->live.control)
		close(transaction->live.outer_fd);
	live_store_close(&transaction->live);
	program_set_close(&transaction->previous_programs);
	vec_free(&transaction->previous_attachments);
	instance_close(&transaction->instance);
	if (transaction->is_locked) {
		close(transaction->lock_fd);
		messages_resume();
	}
	*transaction = (struct transaction){};
}

int transaction_begin(struct transaction *transaction, const char *name,
		      enum transaction_flags flags)
{
	struct instance *instance = &transaction->instance;
	int err;

	TRY(instance_init(instance, name));
	TRY(instance_create_roots());
	TRY(acquire_lock(transaction));
	TRY(instance_find(
		instance,
		INSTANCE_WRITABLE_CONTROL |
			(flags & TRANSACTION_WITH_ATTACHMENTS ? INSTANCE_WITH_ATTACHMENTS : 0)));
	if (!instance->control) {
		remove_stale_dispatchers(name);
		return path_remove(instance->pin_directory.text);
	}
	TRY(instance_restore_pins(instance));
	instance->generation = instance->control->generation;
	if (!instance->control->update_in_progress)
		return 0;
	err = recover_update(instance);
	if (err && !(flags & TRANSACTION_REPLACES_PROGRAMS))
		return err;
	return instance_query_attachments(instance);
}

int transaction_create_instance(struct transaction *transaction,
				const struct generation *generation)
{
	struct instance *instance = &transaction->instance;
	struct program_spec spec = { INGRESS, generation->settings, &generation->tables,
				     .pin_directory = instance->pin_directory.text };

	transaction->has_created_instance = true;
	TRY(directory_create(instance->pin_directory.text));
	TRY(program_create_maps(&spec));
	TRY(instance_map_pinned_control(instance, INSTANCE_WRITABLE_CONTROL));
	if (!instance->control)
		return fail(-EIO, "%s was removed during the command",
			    instance->pin_directory.text);
	instance->has_valid_pins = true;
	instance->generation = 0;
	instance->control->flow_seed = get_random_u64();
	return 0;
}

static int open_live_store(struct transaction *transaction, enum live_check check)
{
	struct instance *instance = &transaction->instance;
	int outer_fd = -1;

	if (instance->control)
		outer_fd =
			TRY(instance_open_map(instance, (struct map_selector){ .kind = MAP_LIVE }));
	transaction->live.files.name = instance->name;
	transaction->live.control = instance->control;
	transaction->live.outer_fd = outer_fd;
	return live_store_open(&transaction->live, check);
}

int transaction_open_live(struct transaction *transaction)
{
	return open_live_store(transaction, LIVE_CHECK_FULL);
}

int transaction_open_live_for_edit(struct transaction *transaction)
{
	return open_live_store(transaction, LIVE_CHECK_QUICK);
}

int transaction_stage_attach(struct transaction *transaction, const struct attach_options *options)
{
	transaction->has_attach = true;
	return attachments_request(&transaction->instance.attachments, options);
}

void transaction_stage_detach(struct transaction *transaction, struct attachment *attachment,
			      bool is_egress_only)
{
	transaction->has_detach = true;
	attachment->detaches_egress = true;
	attachment->detaches_xdp = !is_egress_only;
}

int transaction_stage_generation(struct transaction *transaction, struct generation *generation,
				 const generation_file_vec *files)
{
	struct instance *instance = &transaction->instance;

	transaction->generation = generation;
	transaction->files = files;
	if (!instance->attachments.count)
		TRY(instance_query_attachments(instance));
	return instance_restore_pins(instance);
}

void transaction_stage_live_edits(struct transaction *transaction, const struct live_batch *batch)
{
	transaction->live_edits = batch;
}

/* Holding the current programs open lets an abort restore them with no help from the verifier. */
static int save_programs(struct transaction *transaction)
{
	struct instance *instance = &transaction->instance;

	transaction->previous_programs.generation = instance->generation;
	TRY(adopt_programs(instance, &transaction->previous_programs));
	TRY(vec_append(&transaction->previous_attachments, instance->attachments.items,
		       instance->attachments.count));
	transaction->has_changed_programs = true;
	instance->control->update_in_progress = true;
	return 0;
}

static int commit_programs(struct transaction *transaction)
{
	__cleanup(generation_close) struct generation active = {};
	__cleanup(program_set_close) struct program_set programs = {};
	struct instance *instance = &transaction->instance;

	if (!transaction->generation)
		TRY(generation_open(instance, instance->generation, &active));
	TRY(save_programs(transaction));
	if (transaction->generation) {
		TRY(owner_claim(instance));
		TRY(generation_publish(instance, transaction->generation, transaction->files));
	}
	programs_use_generation(&programs, instance, transaction->generation ?: &active);
	TRY(adopt_programs(instance, &programs));
	TRY(activate_programs(instance, &programs));
	transaction->has_changed_programs = transaction->has_created_instance = false;
	return 0;
}

/* A detach is not reverted. After a failure, recovery restores any interface that it left half
 * done. */
static int commit_detach(struct transaction *transaction)
{
	struct instance *instance = &transaction->instance;
	autovec attachment_vec staged = exchange(instance->attachments, (attachment_vec){});

	TRY(instance_query_attachments(instance));
	instance->control->update_in_progress = true;
	vec_for_each(request, &staged)
		vec_for_each(attachment, &instance->attachments)
			if (attachment->interface.index == request->interface.index)
				TRY(detach_interface(attachment, request->detaches_xdp,
						     request->detaches_egress));
	TRY(instance_query_attachments(instance));
	if (attachments_have_program(&instance->attachments))
		return recover_update(instance);
	/* This is the last chance to repair the journal from its mirror. A detach needs neither. */
	if (!transaction->live.control)
		transaction_open_live(transaction);
	return instance_remove(instance);
}

int transaction_commit(struct transaction *transaction)
{
	if (transaction->generation || transaction->has_attach)
		TRY(commit_programs(transaction));
	if (transaction->has_detach)
		TRY(commit_detach(transaction));
	if (transaction->live_edits)
		TRY(live_store_apply(&transaction->live, transaction->live_edits));
	release_transaction(transaction);
	return 0;
}

static int restore_programs(struct transaction *transaction)
{
	struct instance *instance = &transaction->instance;

	TRY(instance_query_attachments(instance));
	vec_for_each(previous, &transaction->previous_attachments)
		vec_for_each(attachment, &instance->attachments)
			if (attachment->interface.index == previous->interface.index)
				TRY(detach_interface(attachment, !is_attached(previous),
						     !previous->egress.program.id));
	TRY(instance_query_attachments(instance));
	return activate_programs(instance, &transaction->previous_programs);
}

void transaction_abort(struct transaction *transaction)
{
	struct error_text cause = error_copy_text();
	int err = transaction->has_changed_programs ? restore_programs(transaction) : 0;

	if (err)
		report_notice("cannot restore the previous programs: %s; run `bloomwall reload`",
			      error_get_text());
	else if (transaction->has_created_instance)
		instance_remove(&transaction->instance);
	release_transaction(transaction);
	error_set("%s", cause.text);
}
