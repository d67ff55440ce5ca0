/* Decides whether a download has lost too many entries to replace the cached copy at once. */
#pragma once

#include <time.h>

#include "util/util.h"

struct entry_counts {
	u64 addresses; /* including networks and ranges */
	u64 names;
};

struct count_sample {
	struct entry_counts counts;
	time_t taken_at; /* 0 if there is no sample */
};

struct shrink_state {
	struct count_sample peak;     /* the largest recently replaced copy */
	struct count_sample baseline; /* the peak before a recent growth */
	struct count_sample pending;  /* the first download of a shrink that is not accepted yet */
};

/*
 * Returns 0 if a download with the counts `download` may replace a copy with the counts `copy`, and
 * otherwise -EAGAIN. Updates `state` in both cases.
 */
int shrink_check(struct shrink_state *state, struct entry_counts copy, struct entry_counts download,
		 time_t now);
