/* A job that runs at a fixed interval, and never overlaps with itself. */
#pragma once

#include "util/job.h"

struct periodic_job {
	struct job job;
	u64 due_at; /* 0 before the first call, which starts the first interval */
};

/*
 * Starts work(context) if it is due, and lowers `wake_at` to the next start. Returns true if a run
 * has ended, and then sets `result` and the error message.
 */
bool periodic_job_process(struct periodic_job *periodic, int (*work)(void *context), void *context,
			  u64 *wake_at, int *result);
