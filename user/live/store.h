/*
 * Keeps an instance's journal, kernel table and index consistent. The journal is authoritative.
 * The table records the journal version that it reflects, and a writer that finds another version
 * rebuilds the table. All of this needs the instance lock; reader.h provides lock-free reads.
 */
#pragma once

#include "kernel/live_map.h"
#include "live/batch.h"
#include "live/table.h"
#include "shared/settings.h"

enum live_check {
	LIVE_CHECK_QUICK, /* for an edit, whose cost must not depend on the number of entries */
	LIVE_CHECK_FULL,
};

struct live_store {
	struct journal_files files;
	volatile struct control *control; /* nullptr if only the journal exists */
	int outer_fd;			  /* the map `live`, borrowed */
	struct timestamp now;
	struct live_map map;
	struct live_table table; /* without chunks if there is no map */
};

/*
 * Opens a store whose files.name, control and outer_fd are set. It completes an interrupted edit,
 * restores the entries after a reboot, repairs, migrates or stores the journal where that is
 * necessary, and reclaims the memory of expired entries.
 */
int live_store_open(struct live_store *store, enum live_check check);
/*
 * Stores `batch`, which was built at store->now, and enforces it atomically. A batch of deletions
 * or allows takes effect, with a notice, even if it cannot be stored.
 */
int live_store_apply(struct live_store *store, const struct live_batch *batch);
/* Fills `index` with the entries of an open store. */
int live_store_open_index(struct live_store *store, struct live_index *index);
void live_store_close(struct live_store *store);
