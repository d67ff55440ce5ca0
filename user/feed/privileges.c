#include "feed/privileges.h"

#include <grp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "util/error.h"
#include "util/library.h"

/* The kernel's overflow ID, which owns no files and needs no entry in /etc/passwd. */
constexpr uid_t NOBODY_ID = 65534;

#define CAP_FUNCTIONS(X) X(cap_init) X(cap_set_proc) X(cap_free)
DEFINE_LIBRARY(libcap, "libcap.so.2", CAP_FUNCTIONS)

static int drop_capabilities(void)
{
	cap_t empty_set;
	int err;

	empty_set = libcap.cap_init();
	if (!empty_set)
		return fail_out_of_memory();
	err = libcap.cap_set_proc(empty_set) ? fail(-errno, "cannot drop capabilities: %m") : 0;
	libcap.cap_free(empty_set);
	return err;
}

static int switch_user(void)
{
	if (!setgroups(0, nullptr) && !setresgid(NOBODY_ID, NOBODY_ID, NOBODY_ID) &&
	    !setresuid(NOBODY_ID, NOBODY_ID, NOBODY_ID))
		return 0;
	if (errno != EPERM && errno != EINVAL)
		return fail(-errno, "cannot switch to user %u: %m", NOBODY_ID);
	/* A container may have no second user, and its feeds must still be updated. */
	report_notice("cannot switch to user %u: %m; downloading as root without capabilities",
		      NOBODY_ID);
	return 0;
}

int privileges_drop(void)
{
	pid_t parent = getppid();

	TRY(libcap_open());
	if (!geteuid())
		TRY(switch_user());
	TRY(drop_capabilities());
	/* A change of user clears the parent-death signal. */
	if (setsid() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
	    prctl(PR_SET_DUMPABLE, 0L) || prctl(PR_SET_PDEATHSIG, SIGKILL))
		return fail(-errno, "cannot restrict the process: %m");
	return getppid() == parent ? 0 : fail(-ESRCH, "the parent process has exited");
}
