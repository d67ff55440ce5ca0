/* Sums the drops of a replay by key, reason and list. */
#pragma once

#include "shared/counters.h"
#include "util/vec.h"

struct replay_row {
	char *key; /* an address or a name; empty in the row of a whole list */
	char *list;
	enum counter reason;
	struct packet_counter dropped;
};

/* Zero-initialized, it is empty. */
struct replay_rows {
	VEC(struct replay_row *) rows;
	void *tree; /* the same rows, for tsearch() */
};

/* Counts one packet of `length` bytes in the row for `key`, `list` and `reason`. */
int replay_rows_add(struct replay_rows *table, const char *key, const char *list,
		    enum counter reason, u32 length);
/* Sorts table->rows by descending packet count. */
void replay_rows_sort(struct replay_rows *table);
void replay_rows_free(struct replay_rows *table);
