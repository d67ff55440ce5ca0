/* Writes journals for the tests. */
#pragma once

#include "live/journal.h"

static inline int write_journal(const char *path, struct timestamp now,
				const live_edit_vec *entries, struct journal_version *version)
{
	autovec byte_vec content = {};

	TRY(journal_encode(now, entries, &content, version));
	return file_replace(path, &(struct iovec){ content.items, content.count }, 1, 0600,
			    DURABILITY_VOLATILE);
}
