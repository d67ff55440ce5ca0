/* A finalized policy as a run-time file, which queries search in place. It has no live entries. */
#pragma once

#include "policy/policy.h"
#include "util/file.h"

struct snapshot {
	struct mapping file;
	struct policy policy; /* read-only: it borrows its arrays from `file` */
};

/* Writes `policy` to `fd`. `label` names the file in error messages. */
int snapshot_write(int fd, const char *label, const struct policy *policy);
/* Opens the file `path`. Returns -EBADMSG if it is damaged. */
int snapshot_open(struct snapshot *snapshot, const char *path);
void snapshot_close(struct snapshot *snapshot);
