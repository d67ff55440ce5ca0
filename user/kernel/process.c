#include "kernel/process.h"

#include <dirent.h>
#include <sys/stat.h>

#include "util/text_file.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum stat_field {
	STAT_COMMAND = 2,
	STAT_PARENT = 4,
	STAT_ARGUMENTS_START = 48,
	STAT_ENVIRONMENT_END = 51,
};

DEFINE_CLEANUP(DIR *, closedir)

int processes_list(u32_vec *pids)
{
	__cleanup(closedir_pointer) DIR *directory = opendir("/proc");

	if (!directory)
		return fail(-errno, "cannot list /proc: %m");
	for (const struct dirent *entry; (entry = readdir(directory));) {
		u32 pid = strtoul(entry->d_name, nullptr, 10);

		if (pid)
			TRY(vec_push(pids, pid));
	}
	return 0;
}

const char *process_read_value(pid_t pid, const char *file_name, int delimiter, const char *prefix,
			       char **record)
{
	autofile FILE *file = fopen(pathf("/proc/%d/%s", pid, file_name), "re");

	return file ? read_next_value(file, delimiter, prefix, record) : nullptr;
}

/* Returns 0 if the field cannot be read. */
static u64 read_stat_field(pid_t pid, enum stat_field field)
{
	autofree char *record = nullptr;
	const char *text = process_read_value(pid, "stat", '\0', "", &record);

	/* The command is in parentheses, and may itself contain any character. */
	text = text ? strrchr(text, ')') : nullptr;
	for (u32 index = STAT_COMMAND; text && index < field; index++)
		text = strchr(text + 1, ' ');
	return text ? strtoull(text, nullptr, 10) : 0;
}

pid_t process_get_parent(pid_t pid)
{
	return read_stat_field(pid, STAT_PARENT);
}

bool process_is_root(pid_t pid)
{
	autofree char *record = nullptr;
	const char *user_ids = process_read_value(pid, "status", '\n', "Uid:", &record);

	return user_ids && streq(user_ids, "\t0\t0\t0\t0\n");
}

int process_get_executable(pid_t pid, struct path *path, mode_t *mode)
{
	const char *link = pathf("/proc/%d/exe", pid);
	ssize_t length = readlink(link, path->text, sizeof(path->text) - 1);
	struct stat status;

	if (length < 0 || stat(link, &status))
		return -errno;
	path->text[length] = '\0';
	*mode = status.st_mode;
	return 0;
}

size_t process_get_title_capacity(pid_t pid)
{
	u64 start = read_stat_field(pid, STAT_ARGUMENTS_START);
	u64 end = read_stat_field(pid, STAT_ENVIRONMENT_END);

	return start && start < end ? end - start : 0;
}

int process_list_sockets(pid_t pid, u64_vec *inodes)
{
	__cleanup(closedir_pointer) DIR *directory = opendir(pathf("/proc/%d/fd", pid));
	static const char prefix[] = "socket:[";

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		char target[32] = {};

		if (readlink(pathf("/proc/%d/fd/%s", pid, entry->d_name), target,
			     sizeof(target) - 1) > 0 &&
		    !strncmp(target, prefix, strlen(prefix)))
			TRY(vec_push(inodes, strtoull(target + strlen(prefix), nullptr, 10)));
	}
	return 0;
}
