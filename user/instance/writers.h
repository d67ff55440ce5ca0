/* Detects that a list file is being written, so that a load does not enforce a part of it. */
#pragma once

#include <sys/stat.h>

/* Sets `status` to that of the regular file `fd`. Returns -ETXTBSY if the file has a writer. */
int file_check_no_writer(int fd, const char *label, struct stat *status);
/* Returns -ETXTBSY if the file `fd` was modified after `status` was set. */
int file_check_unmodified(int fd, const char *label, const struct stat *status);
