#include "util/job.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "util/error.h"

struct job_result {
	int code;
	struct error_text error_text;
	char state[];
};

/* The signal mask is inherited, so only the parent ends a job. */
static void run_child(struct job *job, int (*work)(void *context), void *context, pid_t parent,
		      int fd)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	if (fd > STDERR_FILENO + 1 && close_range(STDERR_FILENO + 1, fd - 1, 0))
		_exit(1);
	closefrom(max(fd, STDERR_FILENO) + 1);
	job->result->code = work(context);
	job->result->error_text = error_copy_text();
	memcpy(job->result->state, job->state, job->state_size);
	_exit(0);
}

static void release_job(struct job *job)
{
	munmap(job->result, sizeof(*job->result) + job->state_size);
	*job = (struct job){};
}

int job_start(struct job *job, int (*work)(void *context), void *context, void *state,
	      size_t state_size)
{
	return job_start_with_fd(job, work, context, state, state_size, -1);
}

int job_start_with_fd(struct job *job, int (*work)(void *context), void *context, void *state,
		      size_t state_size, int fd)
{
	void *shared = mmap(nullptr, sizeof(struct job_result) + state_size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();
	int err;

	if (shared == MAP_FAILED)
		return fail_out_of_memory();
	*job = (struct job){ fork(), shared, state, state_size };
	if (!job->pid)
		run_child(job, work, context, parent, fd);
	if (job->pid > 0)
		return 0;
	err = fail(-errno, "cannot start a process: %m");
	release_job(job);
	return err;
}

static bool collect_job(struct job *job, int *result, int wait_options)
{
	int status;

	if (!job->pid || waitpid(job->pid, &status, wait_options) != job->pid)
		return false;
	if (WIFSIGNALED(status)) {
		*result = fail(-ECHILD, "the process was killed by SIG%s%s",
			       sigabbrev_np(WTERMSIG(status)) ?: "RT",
			       WTERMSIG(status) == SIGKILL ? ", possibly out of memory" : "");
	} else if (status) {
		*result = fail(-ECHILD, "the process exited with status %d", WEXITSTATUS(status));
	} else {
		memcpy(job->state, job->result->state, job->state_size);
		error_set("%.*s", ERROR_SIZE - 1, job->result->error_text.text);
		*result = job->result->code;
	}
	release_job(job);
	return true;
}

bool job_finished(struct job *job, int *result)
{
	return collect_job(job, result, WNOHANG);
}

int job_wait(struct job *job)
{
	int result;

	while (!collect_job(job, &result, 0)) {
		if (errno == EINTR)
			continue;
		result = fail(-errno, "cannot wait for process %d: %m", job->pid);
		job_cancel(job);
		break;
	}
	return result;
}

void job_cancel(struct job *job)
{
	if (!job->pid)
		return;
	kill(job->pid, SIGKILL);
	waitpid(job->pid, nullptr, 0);
	release_job(job);
}
