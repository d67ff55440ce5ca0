/*
 * Turns requested edits into a batch for the journal and the table.
 *
 * A batch repeats the other owners' entries of each key that it edits, in order of expiry. So the
 * last record of a key and action is the one to enforce, and any part of the journal has the
 * complete state of the keys in it, which the index relies on.
 */
#pragma once

#include "live/index.h"

#define MAX_OWNERS_PER_KEY 64

/* Zero-initialized, it is empty. */
struct live_batch {
	enum live_action action; /* of the requested edits */
	byte_vec records;
	live_edit_vec edits; /* of `records` */
	/* The previously enforced entries of the edited keys, where those occupy shared slots. */
	byte_vec replaced_records;
	struct live_rules rules; /* as they are after the batch; borrowed from the index */
	/* The requested bans that shorten their owner's ban, with the previous expiry. */
	live_edit_vec shortened_bans;
};

/* Fills `batch` from `requests`, which all have the same action, and adds it to `index`. */
int live_batch_build(struct live_batch *batch, const live_edit_vec *requests,
		     struct live_index *index);
void live_batch_free(struct live_batch *batch);
