/* Replaces the lists that a load cannot read with their rules in the active generation. */
#pragma once

#include "instance/view.h"

struct recovery {
	const char *instance_name;
	const struct load_options *options;
	list_failure_vec *failures; /* receives an item for each replaced list */

	bool has_opened_view; /* it is opened at the first failure */
	int view_error;
	struct instance_view view;
};

/*
 * Records that the file, directory or feed `label` has failed with `err` and the current error
 * message. Resets `rules` to `checkpoint`, a shallow copy from before the list was read, and
 * appends the list's previous rules.
 */
int recovery_replace_list(struct recovery *recovery, const char *label, bool is_allowlist, int err,
			  const struct rules *checkpoint, struct rules *rules);
/*
 * Call it after the last list. If an allow feed is absent, replaces `rules` with all previous
 * lists. If every blocklist is absent, appends the previous blocklists. Stores the local
 * allowlists.
 */
int recovery_finish(struct recovery *recovery, struct rules *rules);
void recovery_free(struct recovery *recovery);
