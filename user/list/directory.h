/* Directories of list files. */
#pragma once

#include <sys/stat.h>

#include "util/vec.h"

struct directory_entry {
	const char *path;	   /* starts with the root of the walk */
	const struct stat *status; /* of the target of a symbolic link; nullptr if `error` is set */
	int error;		   /* -errno if the entry is unreadable or a dangling link */
};

/* Returns 0 to continue the walk, or -errno to end it. `entry` is valid only during the call. */
typedef int directory_visitor(void *context, const struct directory_entry *entry);

/*
 * Calls `visit` for `root`, which may be a file, and for each entry below it whose name passes
 * is_list_file_name(). Entries are sorted by name, and a directory precedes its contents. Symbolic
 * links are followed, except those that form a cycle. A directory that cannot be listed is visited
 * a second time, with `error` set. Returns 0, the visitor's error, or -errno.
 */
int directory_walk(const char *root, directory_visitor *visit, void *context);

/*
 * Appends the path of each list file in and below `directory` to `paths`, sorted by name. Returns
 * 0, or -errno if there is none. Unreadable entries and special files are included.
 */
int directory_find_lists(const char *directory, string_vec *paths);

/* Returns false if `name` is a hidden, backup or documentation file. */
bool is_list_file_name(const char *name);
