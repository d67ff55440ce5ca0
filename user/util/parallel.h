#pragma once

#include <stddef.h>

/* Returns the number of threads that parallel_for() uses. */
size_t parallel_get_width(void);

/*
 * Runs job(context, 0) to job(context, count - 1) on the available CPUs, and waits for them.
 * Returns the error and message of the lowest index that failed; later jobs may not have run.
 */
int parallel_for(size_t count, int (*job)(void *context, size_t index), void *context);

#define MAX_THREADS 32

/* Like parallel_for() with 1 to MAX_THREADS threads, for jobs that mostly wait for I/O. */
int parallel_run(size_t thread_count, size_t count, int (*job)(void *context, size_t index),
		 void *context);
