/*
 * A change of an instance. transaction_begin() takes the instance lock, the caller stages changes,
 * and transaction_commit() applies them. transaction_abort() reverts whatever was not committed.
 * Messages are deferred while the lock is held, and nothing slow may happen under it.
 *
 *	autotransaction struct transaction transaction = {};
 *
 *	TRY(transaction_begin(&transaction, name, TRANSACTION_WITH_ATTACHMENTS));
 *	TRY(transaction_stage_attach(&transaction, &options));
 *	return transaction_commit(&transaction);
 */
#pragma once

#include "instance/generation.h"
#include "live/store.h"

enum transaction_flags {
	/* Required for staging an attach, a detach or a generation. */
	TRANSACTION_WITH_ATTACHMENTS = 1,
	/* The change replaces or removes all programs, so it need not recover an interrupted one.
	 */
	TRANSACTION_REPLACES_PROGRAMS = 2,
};

/* Zero-initialize it before transaction_begin(). */
struct transaction {
	struct instance instance; /* its `control` is nullptr if it does not exist */
	bool is_locked;
	int lock_fd;
	struct live_store live; /* after transaction_open_live() */

	/* Staged. The caller owns what these point to. */
	struct generation *generation;
	const generation_file_vec *files;
	const struct live_batch *live_edits;
	bool has_attach, has_detach;

	/* What an abort needs. */
	bool has_created_instance, has_changed_programs;
	attachment_vec previous_attachments;
	struct program_set previous_programs;
};

#define autotransaction __cleanup(transaction_abort)

/* Locks the instance `name`, restores lost pins, and recovers an interrupted change. */
int transaction_begin(struct transaction *transaction, const char *name,
		      enum transaction_flags flags);
/* Applies what is staged, and releases the lock. After an error, call transaction_abort(). */
int transaction_commit(struct transaction *transaction);
/* Reverts and releases a transaction in any state. It preserves the error message. */
void transaction_abort(struct transaction *transaction);

/* Creates the shared maps of an instance that does not exist, as `generation` needs them. */
int transaction_create_instance(struct transaction *transaction,
				const struct generation *generation);
/* Opens transaction->live, and brings the kernel's live table up to date with the journal. */
int transaction_open_live(struct transaction *transaction);
/* The same with LIVE_CHECK_QUICK. */
int transaction_open_live_for_edit(struct transaction *transaction);

int transaction_stage_attach(struct transaction *transaction, const struct attach_options *options);
/* Stages the removal of the selected hooks. The instance is removed with its last XDP hook. */
void transaction_stage_detach(struct transaction *transaction, struct attachment *attachment,
			      bool is_egress_only);
int transaction_stage_generation(struct transaction *transaction, struct generation *generation,
				 const generation_file_vec *files);
/* It requires transaction_open_live_for_edit(). */
void transaction_stage_live_edits(struct transaction *transaction, const struct live_batch *batch);
