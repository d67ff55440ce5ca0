/* Other processes, as /proc shows them. Any of them can exit between two calls. */
#pragma once

#include "util/file.h"
#include "util/vec.h"

/* Appends the id of each process to `pids`. */
int processes_list(u32_vec *pids);

/*
 * Returns the text after `prefix` in the first record of /proc/PID/`file_name` that starts with it,
 * or nullptr. The caller frees `*record`.
 */
const char *process_read_value(pid_t pid, const char *file_name, int delimiter, const char *prefix,
			       char **record);
/* Returns the id of the parent of `pid`, or 0. */
pid_t process_get_parent(pid_t pid);
/* Checks that the real, effective, saved and filesystem user ids of `pid` are all 0. */
bool process_is_root(pid_t pid);

/* The rest need CAP_SYS_PTRACE, unless the caller has the user id and all capabilities of `pid`. */

/* Sets `path` and `mode` to those of the executable of `pid`. Returns -errno with no message. */
int process_get_executable(pid_t pid, struct path *path, mode_t *mode);
/* Returns the size of the arguments and environment of `pid`, which bounds its title, or 0. */
size_t process_get_title_capacity(pid_t pid);
/* Appends the inode number of each socket that `pid` has open to `inodes`. */
int process_list_sockets(pid_t pid, u64_vec *inodes);
