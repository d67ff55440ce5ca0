/* Finds the state of the journal that the kernel enforces, with no lock and no repair. */
#pragma once

#include "live/journal_files.h"

enum journal_state {
	JOURNAL_ENFORCED,
	JOURNAL_NOT_LOADED, /* there is no table, so none of its entries are enforced */
	JOURNAL_REPLACED,   /* the table was built from a file that was replaced or truncated */
};

/*
 * Opens the instance's journal, limited to the edits that the table in the map `outer_fd`
 * reflects. Returns an enum journal_state, or -errno. In the other states it is not limited, unless
 * the mirror has those edits.
 */
int journal_open_enforced(struct journal *journal, const char *instance_name, int outer_fd);
