/*
 * The inotify watches that cover a set of list files and directories:
 *
 * - each directory on the way to a root or to a link target, for the next path component;
 * - each directory at or below a root, for all list file names;
 * - each file, for writes through a hard link or a bind mount.
 */
#pragma once

#include <sys/inotify.h>

#include "util/vec.h"

struct watch {
	int descriptor; /* shared by all watches of one inode */
	u32 mask;
	char *child_name; /* nullptr matches the inode itself and each list file name */
};

typedef VEC(struct watch) watch_vec;

struct watch_set {
	int inotify_fd;	   /* -1 until watch_set_rebuild() has opened it */
	watch_vec watches; /* sorted by descriptor */
};

/*
 * Replaces the watches with those for the current state of `roots`, which are absolute paths and
 * need not exist. An inode that stays covered keeps its descriptor and loses no event. Returns 0,
 * or -errno if the coverage is incomplete.
 */
int watch_set_rebuild(struct watch_set *set, const string_vec *roots);
/* Returns true if a watch matches an event with these members. `name` may be empty. */
bool watch_set_matches(const struct watch_set *set, int descriptor, u32 mask, const char *name);
void watch_set_free(struct watch_set *set);
