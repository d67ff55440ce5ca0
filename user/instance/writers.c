#include "instance/writers.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <time.h>

#include "util/error.h"
#include "util/util.h"

/* Where leases are unavailable, a file is read once it has been unmodified for this long. */
constexpr int MIN_AGE_SECONDS = 10;
constexpr int MIN_TRUNCATED_AGE_SECONDS = 600;

/* These also deny a lease with EAGAIN if the server has not delegated the file. */
static bool is_on_network_file_system(int fd)
{
	struct statfs status;
	u32 type = fstatfs(fd, &status) ? 0 : status.f_type;

	return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

/* Returns true if the file is empty, or is text other than JSON that ends within a line. */
static bool appears_truncated(int fd, off_t file_size)
{
	u8 tail[64];
	ssize_t size = pread(fd, tail, sizeof(tail), max(file_size - (off_t)sizeof(tail), 0));

	for (ssize_t i = 0; i < size; i++)
		if (!isprint(tail[i]) && !isspace(tail[i]))
			return false;
	return size <= 0 || !strchr("\n]}", tail[size - 1]);
}

static int check_age(int fd, const char *label, const struct stat *status)
{
	int min_age = appears_truncated(fd, status->st_size) ? MIN_TRUNCATED_AGE_SECONDS :
							       MIN_AGE_SECONDS;
	time_t now = time(nullptr);

	/* A file server's clock may be ahead. */
	if (status->st_mtime <= now - min_age || status->st_mtime >= now + min_age)
		return 0;
	return fail(-ETXTBSY, "%s may be open for writing: it was modified in the last %d s", label,
		    min_age);
}

/*
 * The kernel grants a read lease only on a file that has no writer. It is released at once, since
 * it makes a writer's open() wait, or fail with O_NONBLOCK.
 */
int file_check_no_writer(int fd, const char *label, struct stat *status)
{
	if (fstat(fd, status))
		return fail(-errno, "cannot read %s: %m", label);
	/* The default signal for a lease break, SIGIO, would end the process. */
	if (!fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK)) {
		fcntl(fd, F_SETLEASE, F_UNLCK);
		return 0;
	}
	if (errno == EAGAIN && !is_on_network_file_system(fd))
		return fail(-ETXTBSY, "%s is open for writing", label);
	return check_age(fd, label, status);
}

int file_check_unmodified(int fd, const char *label, const struct stat *status)
{
	struct stat current;

	if (fstat(fd, &current))
		return fail(-errno, "cannot read %s: %m", label);
	if (current.st_size == status->st_size && current.st_mtime == status->st_mtime &&
	    current.st_mtim.tv_nsec == status->st_mtim.tv_nsec)
		return 0;
	return fail(-ETXTBSY, "%s was modified while it was read", label);
}
