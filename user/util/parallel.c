#include "util/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "util/error.h"
#include "util/util.h"

/* The jobs are memory-bound, so more threads gain little. */
#define MAX_WIDTH 8

struct batch {
	int (*job)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;

	pthread_mutex_t lock;
	size_t failed_index;
	int error;
	struct error_text error_text;
};

size_t parallel_get_width(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return 1;
	return min(CPU_COUNT(&cpus), MAX_WIDTH);
}

static void *run_jobs(void *argument)
{
	struct batch *batch = argument;

	for (size_t index; (index = batch->next++) < batch->count;) {
		int err = batch->job(batch->context, index);

		if (!err)
			continue;
		batch->next = batch->count;
		pthread_mutex_lock(&batch->lock);
		if (!batch->error || index < batch->failed_index) {
			batch->error = err;
			batch->failed_index = index;
			batch->error_text = error_copy_text();
		}
		pthread_mutex_unlock(&batch->lock);
	}
	return nullptr;
}

int parallel_run(size_t thread_count, size_t count, int (*job)(void *context, size_t index),
		 void *context)
{
	struct batch batch = {
		.job = job, .context = context, .count = count, .lock = PTHREAD_MUTEX_INITIALIZER
	};
	size_t extra_thread_count = count > 1 ? min(count, thread_count) - 1 : 0;
	pthread_t threads[MAX_THREADS];
	size_t started_count = 0;

	while (started_count < extra_thread_count &&
	       pthread_create(&threads[started_count], nullptr, run_jobs, &batch) == 0)
		started_count++;
	run_jobs(&batch);
	while (started_count)
		pthread_join(threads[--started_count], nullptr);
	return batch.error ? fail(batch.error, "%s", batch.error_text.text) : 0;
}

int parallel_for(size_t count, int (*job)(void *context, size_t index), void *context)
{
	return parallel_run(count > 1 ? parallel_get_width() : 1, count, job, context);
}
