#pragma once

#include <glob.h>
#include <limits.h>
#include <sys/types.h>
#include <sys/uio.h>

#define PIN_ROOT "/sys/fs/bpf/bloomwall"
#define RUN_ROOT "/run/bloomwall"
#define LIB_ROOT "/var/lib/bloomwall"
#define ETC_ROOT "/etc/bloomwall"

struct path {
	char text[PATH_MAX];
};

/* Formats into `path` and returns its text, which is empty if the result would be too long. */
[[gnu::format(printf, 2, 3)]] const char *path_format(struct path *path, const char *format, ...);
/* Like path_format(), with a buffer that is valid to the end of the enclosing block. */
#define pathf(...) path_format(&(struct path){}, __VA_ARGS__)

/* Creates the directory `path` and its missing parents with mode 0700. */
int directory_create(const char *path);
/* Removes a file, or a directory recursively. A missing `path` is not an error. */
int path_remove(const char *path);
/* Expands the wildcards and braces of `pattern` into `matches`, which may stay empty. */
int paths_find(const char *pattern, glob_t *matches);

/* Returns 0 or -errno. It sets no message, since only the caller knows the file's name. */
int write_all(int fd, const void *data, size_t size);

enum durability {
	DURABILITY_VOLATILE, /* may be lost in a crash */
	DURABILITY_SYNCED,   /* on disk when the call returns */
};

/* Atomically replaces the file `path` with the concatenation of `count` parts. */
int file_replace(const char *path, const struct iovec *parts, size_t count, mode_t mode,
		 enum durability durability);

/*
 * Writes to a `path` that the user has named. It atomically replaces a regular file, also behind a
 * symbolic link, and writes into a pipe or a character device.
 */
int file_write_output(const char *path, const void *data, size_t size);

/* Returns the descriptor of a new unnamed file in `directory`, or in memory if that is nullptr. */
int temp_file_create(const char *directory);
/* Gives the open file `fd` the additional name `path`, which must not exist. */
int file_link(int fd, const char *path);

struct mapping {
	void *data;
	size_t size;
};

/* Maps the file `path` read-only. An empty file gives an empty mapping. */
int file_map(const char *path, struct mapping *mapping);
void mapping_free(struct mapping *mapping);
