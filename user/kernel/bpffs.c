#include "kernel/bpffs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <xdp/libxdp.h>

#include "util/error.h"
#include "util/file.h"
#include "util/util.h"

#define BPFFS "/sys/fs/bpf"
#define MIN_KERNEL_VERSION "6.1"

[[gnu::format(printf, 2, 0)]] static int report_libbpf_log(enum libbpf_print_level level,
							   const char *format, va_list args)
{
	if (level != LIBBPF_DEBUG)
		report_message(MESSAGE_DEBUG, format, args);
	return 0;
}

[[gnu::format(printf, 2, 0)]] static int report_libxdp_log(enum libxdp_print_level level,
							   const char *format, va_list args)
{
	if (level != LIBXDP_DEBUG)
		report_message(MESSAGE_DEBUG, format, args);
	return 0;
}

int kernel_check(void)
{
	/* The libraries log warnings about conditions that they then work around. */
	bool is_debugging = getenv("BLOOMWALL_DEBUG");
	struct utsname system;
	u32 id;

	libbpf_set_print(is_debugging ? report_libbpf_log : nullptr);
	libxdp_set_print(is_debugging ? report_libxdp_log : nullptr);
	if (!uname(&system) && strverscmp(system.release, MIN_KERNEL_VERSION) < 0)
		return fail(-ENOSYS,
			    "Linux %s is too old: expected " MIN_KERNEL_VERSION " or later",
			    system.release);
	switch (bpf_prog_get_next_id(0, &id)) {
	case -EPERM:
		return fail(-EPERM, "this needs CAP_SYS_ADMIN and CAP_NET_ADMIN; run it as root");
	case -ENOSYS:
		return fail(-ENOSYS, "the kernel was built without CONFIG_BPF_SYSCALL");
	default:
		return 0;
	}
}

static int mount_if_missing(void)
{
	struct statfs filesystem;

	if (statfs(BPFFS, &filesystem))
		return fail(-errno, "cannot access " BPFFS ": %m");
	if (filesystem.f_type != BPF_FS_MAGIC &&
	    mount("bpf", BPFFS, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700"))
		return fail(-errno, "cannot mount bpffs on " BPFFS ": %m");
	return 0;
}

/* A bpffs that was mounted without a mode lets any user create the directory first. */
int bpffs_check_owner(void)
{
	struct stat status;

	if (lstat(PIN_ROOT, &status))
		return errno == ENOENT ? 0 : fail(-errno, "cannot access " PIN_ROOT ": %m");
	if (!S_ISDIR(status.st_mode) || (status.st_uid && status.st_uid != geteuid()))
		return fail(-EPERM, PIN_ROOT " is not a directory owned by root; remove it");
	return 0;
}

int bpffs_prepare(void)
{
	/* A second mount, by a command for another instance, would hide the first. */
	autoclose int lock_fd = open(RUN_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (lock_fd < 0 || flock(lock_fd, LOCK_EX))
		return fail(-errno, "cannot lock " RUN_ROOT ": %m");
	TRY(mount_if_missing());
	TRY(directory_create(PIN_ROOT));
	return bpffs_check_owner();
}

DEFINE_CLEANUP(FILE *, endmntent)

/* `ip netns exec` mounts its own /sys, with the namespace's name as the source. */
bool bpffs_is_ephemeral(void)
{
	__cleanup(endmntent_pointer) FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool is_ephemeral = false;

	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (streq(mount->mnt_dir, "/sys"))
			is_ephemeral = !streq(mount->mnt_fsname, "sysfs") &&
				       !access(pathf("/run/netns/%s", mount->mnt_fsname), F_OK);
	return is_ephemeral;
}
