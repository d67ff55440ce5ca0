#include "service/periodic_job.h"

#include "service/schedule.h"

constexpr u64 INTERVAL_MS = 5 * SECOND_MS;

bool periodic_job_process(struct periodic_job *periodic, int (*work)(void *context), void *context,
			  u64 *wake_at, int *result)
{
	bool has_ended = job_finished(&periodic->job, result);
	u64 now = get_boot_time_ms();

	periodic->due_at = periodic->due_at ?: now + INTERVAL_MS;
	if (!has_ended && now >= periodic->due_at) {
		periodic->due_at = now + INTERVAL_MS;
		/* After a failure, the next interval tries again. */
		if (!periodic->job.pid)
			job_start(&periodic->job, work, context, periodic, 0);
	}
	*wake_at = min(*wake_at, periodic->due_at);
	return has_ended;
}
