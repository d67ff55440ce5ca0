#include "feed/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <xxhash.h>

/* linkat() cannot replace a file, so a new copy is linked here and then renamed. */
#define STAGING_PATH CACHE_DIRECTORY "/download.tmp"

/* The digest chains one hash for each block, so the block size is part of the stored format. */
constexpr size_t DIGEST_BLOCK_SIZE = 1 << 16;

bool is_cache_writable(void)
{
	return !geteuid() || !faccessat(AT_FDCWD, LIB_ROOT, W_OK, AT_EACCESS);
}

/* Uses read(), because a mapping raises SIGBUS if the file is truncated concurrently. */
int file_compute_digest(const char *path, u64 *digest)
{
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char block[DIGEST_BLOCK_SIZE];
	ssize_t size = -1;

	for (*digest = 0; fd >= 0 && (size = read(fd, block, sizeof(block))) > 0;)
		*digest = XXH3_64bits_withSeed(block, size, *digest);
	return size ? fail(-errno, "cannot read %s: %m", path) : 0;
}

const char *cache_format_path(struct path *path, const char *url)
{
	XXH128_hash_t url_hash = XXH3_128bits(url, strlen(url));

	return path_format(path, CACHE_DIRECTORY "/%016llx%016llx", (u64)url_hash.high64,
			   (u64)url_hash.low64);
}

enum cache_state cache_lookup(struct feed *feed, struct feed_metadata *metadata)
{
	const char *path = cache_format_path(&feed->copy, feed->url);
	bool exists = !file_compute_digest(path, &feed->digest);
	bool is_verified = metadata_read(path, feed->digest, metadata);

	if (exists)
		return is_verified ? CACHE_VALID : CACHE_UNVERIFIED;
	/* The metadata of a removed empty copy passes its checksum. */
	*metadata = (struct feed_metadata){ .history = metadata->history };
	return CACHE_MISS;
}

int cache_create_temp_file(void)
{
	if (!is_cache_writable())
		return temp_file_create(nullptr);
	TRY(directory_create(CACHE_DIRECTORY));
	return temp_file_create(CACHE_DIRECTORY);
}

int cache_lock(int flags)
{
	autoclose int fd = open(CACHE_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || flock(fd, LOCK_EX | flags))
		return fail(-errno, "cannot lock " CACHE_DIRECTORY ": %m");
	return take_fd(fd);
}

int cache_use_private_copy(struct feed *feed, int temp_fd)
{
	int fd = fcntl(temp_fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return fail(-errno, "cannot keep the download open: %m");
	path_format(&feed->copy, FD_PATH_FORMAT, fd);
	feed->has_copy = true;
	return 0;
}

int cache_replace_copy(struct feed *feed, int temp_fd)
{
	const char *temp_path = pathf(FD_PATH_FORMAT, temp_fd);
	u64 digest;

	if (!is_cache_writable())
		return cache_use_private_copy(feed, temp_fd);
	TRY(file_compute_digest(temp_path, &digest));
	unlink(STAGING_PATH);
	if (fsync(temp_fd) ||
	    linkat(AT_FDCWD, temp_path, AT_FDCWD, STAGING_PATH, AT_SYMLINK_FOLLOW) ||
	    rename(STAGING_PATH, feed->copy.text))
		return fail(-errno, "cannot write %s: %m", feed->copy.text);
	feed->digest = digest;
	return 0;
}
