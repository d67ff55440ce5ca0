/*
 * The journal as rule sets, so that a lookup need not read all of it. Each index file covers a
 * range of the journal's bytes and is named after its start. Whatever no valid file covers is
 * parsed when the index is opened, so the files affect only speed.
 */
#pragma once

#include "live/journal_files.h"

/* Valid to the end of the enclosing block. */
#define get_live_index_directory(instance_name) pathf(RUN_ROOT "/%s/live-index", instance_name)

/* Zero-initialized, it is empty. */
struct live_index {
	struct timestamp now;
	size_t set_count;
	struct live_rule_set sets[MAX_LIVE_RULE_SETS];
	struct live_details details[MAX_LIVE_RULE_SETS];
	struct mapping files[MAX_LIVE_RULE_SETS];
};

/* Fills `index` with the state of `journal` at `now`. It writes nothing. */
int live_index_open_at(struct live_index *index, const char *directory, struct journal *journal,
		       struct timestamp now);

static inline int live_index_open(struct live_index *index, const char *directory,
				  struct journal *journal)
{
	return live_index_open_at(index, directory, journal, get_timestamp());
}

/* Adds one more set to an open index, with edits that are not in the journal yet. */
int live_index_add_pending(struct live_index *index, const live_edit_vec *edits);
/*
 * Sets `entries` to the active entries with `key` and `action`, in order of expiry. The record of a
 * plain entry is nullptr: see struct live_details.
 */
int live_index_find_entries(const struct live_index *index, const struct key *key,
			    enum live_action action, live_edit_vec *entries);
/* Returns a view of `index` for struct policy. */
struct live_rules live_index_get_rules(const struct live_index *index);
void live_index_close(struct live_index *index);

/* Writes an index file if much of the journal `journal_path` has none. It needs the instance lock.
 */
int live_index_update(const char *directory, const char *journal_path);
