#include "live/reader.h"

#include "kernel/live_map.h"
#include "live/table.h"

/* A compaction can complete between reading the table's header and opening the files. */
#define MAX_ATTEMPTS 3

/* Returns 1 if the file `path` has the state that `header` reflects, and limits it to that; or 0.
 */
static int open_copy(struct journal *journal, const char *path, const struct live_header *header)
{
	u64 size = live_header_get_journal_size(header);

	TRY(journal_open(journal, path));
	if (journal->version.id != header->journal_id || journal->version.size < size)
		return 0;
	journal->version.size = size;
	journal->committed_size = min(journal->committed_size, size);
	return 1;
}

static int open_matching_journal(struct journal *journal, const char *instance_name, int outer_fd)
{
	__cleanup(journal_close) struct journal mirror = {};
	struct live_header header;
	const char *path;
	bool is_enforced;

	TRY(live_map_read_header(outer_fd, &header));
	path = get_journal_path(instance_name);
	/* A table of another layout does not tell its version. */
	if (header.layout != LIVE_LAYOUT) {
		TRY(journal_open(journal, path));
		return !header.layout && journal->version.id ? JOURNAL_NOT_LOADED :
							       JOURNAL_ENFORCED;
	}
	is_enforced = TRY(open_copy(journal, path, &header)) ||
		      (header.journal_id &&
		       TRY(open_copy(journal, get_previous_journal_path(path), &header)));
	if (header.journal_id &&
	    open_copy(&mirror, get_journal_mirror_path(instance_name), &header) > 0)
		mirror = exchange(*journal, mirror);
	else if (!is_enforced)
		TRY(journal_open(journal, path));
	return is_enforced ? JOURNAL_ENFORCED : JOURNAL_REPLACED;
}

int journal_open_enforced(struct journal *journal, const char *instance_name, int outer_fd)
{
	int state = JOURNAL_REPLACED;

	for (int attempt = 0; state != JOURNAL_ENFORCED && attempt < MAX_ATTEMPTS; attempt++)
		state = TRY(open_matching_journal(journal, instance_name, outer_fd));
	return state;
}
