/*
 * Runs a function in a child process. A long-running parent stays responsive and small, leaks no
 * memory or descriptors, and survives a crash in a library or an out-of-memory kill.
 */
#pragma once

#include <sys/types.h>

#include "util/util.h"

struct job {
	pid_t pid; /* 0 when idle */
	struct job_result *result;
	void *state;
	size_t state_size;
};

/* Runs work(context) in a child. job_finished() copies the child's `state` back to the parent. */
int job_start(struct job *job, int (*work)(void *context), void *context, void *state,
	      size_t state_size);
/* Like job_start(). Besides the standard streams, the child inherits only the descriptor `fd`. */
int job_start_with_fd(struct job *job, int (*work)(void *context), void *context, void *state,
		      size_t state_size, int fd);
/* Blocks until the started `job` has ended. Returns its result, and sets the error message. */
int job_wait(struct job *job);
/* Returns true once the job has ended, and then sets `result` and the error message. */
bool job_finished(struct job *job, int *result);
void job_cancel(struct job *job);
