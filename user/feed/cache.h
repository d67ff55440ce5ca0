/* The feed cache: for each URL, a copy of the last valid body and a metadata file. */
#pragma once

#include "feed/metadata.h"

#define FD_PATH_FORMAT "/proc/self/fd/%d"
#define CACHE_DIRECTORY LIB_ROOT "/feeds"

enum cache_state {
	CACHE_MISS,
	CACHE_UNVERIFIED, /* a copy exists, but its metadata is missing or does not match it */
	CACHE_VALID,
};

/* Hashes the content of the file `path` into `digest`. Returns 0 or -errno. */
int file_compute_digest(const char *path, u64 *digest);

/* Returns false for unprivileged users, whose downloads stay in memory until the process exits. */
bool is_cache_writable(void);
/* Writes the path of the copy of `url` to `path`, and returns the text. */
const char *cache_format_path(struct path *path, const char *url);
/* Sets feed->copy and feed->digest, and fills `metadata` as metadata_read() does. */
enum cache_state cache_lookup(struct feed *feed, struct feed_metadata *metadata);
/* Returns the descriptor of an unnamed file, so that a kill leaves nothing behind, or -errno. */
int cache_create_temp_file(void);
/* Serializes writers. `flags` is 0 or LOCK_NB. Returns the lock's descriptor, or -errno. */
int cache_lock(int flags);
/*
 * Points feed->copy at a duplicate of `temp_fd` that stays open until the process exits. The cache
 * is unchanged. Returns 0 or -errno.
 */
int cache_use_private_copy(struct feed *feed, int temp_fd);
/*
 * Makes `temp_fd`, from cache_create_temp_file(), the copy of `feed`. The caller holds the lock if
 * the cache is writable. Returns 0 or -errno.
 */
int cache_replace_copy(struct feed *feed, int temp_fd);
