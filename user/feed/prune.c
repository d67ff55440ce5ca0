/*
 * Removes unused feeds from the cache. The grace period starts when a feed is first found unused,
 * and not at its last download: after a reboot, the first load must not remove the old copies of
 * the filters that are loaded next. The modification time of the file COPY.unused records that
 * start.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "feed/cache.h"
#include "util/text_file.h"

#define MARKER_SUFFIX ".unused"

constexpr time_t GRACE_SECONDS = 30L * 24 * 3600;
/* The length of the path of a copy, whose name is a 128-bit hash in hexadecimal. */
constexpr size_t COPY_PATH_LENGTH = sizeof(CACHE_DIRECTORY) + 32;

static int add_copy_path(string_vec *paths, const char *url)
{
	return strings_add(paths, cache_format_path(&(struct path){}, url));
}

/* Searches the text, so that a configuration with an error keeps its feeds too. */
static int add_configured_copies(string_vec *paths, const char *config_path)
{
	autofile FILE *file = fopen(config_path, "re");

	if (!file)
		return errno == ENOENT ? 0 : fail(-errno, "cannot read %s: %m", config_path);
	for (;;) {
		autofree char *word = nullptr;
		char *url;

		if (fscanf(file, "%ms", &word) != 1)
			return feof(file) ? 0 : fail(-errno, "cannot read %s: %m", config_path);
		url = strcasestr(word, "http");
		if (!url)
			continue;
		TRY(add_copy_path(paths, url));
		/* The last character may be a closing quote. */
		url[strlen(url) - 1] = '\0';
		TRY(add_copy_path(paths, url));
	}
}

static int list_used_copies(const string_vec *used_urls, string_vec *paths)
{
	__cleanup(globfree) glob_t configs = {};

	vec_for_each(url, used_urls)
		TRY(add_copy_path(paths, *url));
	TRY(paths_find(ETC_ROOT "/*.conf", &configs));
	for (size_t i = 0; i < configs.gl_pathc; i++)
		TRY(add_configured_copies(paths, configs.gl_pathv[i]));
	return 0;
}

static bool is_recently_modified(const char *path)
{
	struct stat status;

	return !stat(path, &status) && status.st_mtime > time(nullptr) - GRACE_SECONDS;
}

static int prune_unused_feed(const char *copy_path)
{
	const char *marker_path = pathf("%s" MARKER_SUFFIX, copy_path);
	autoclose int marker_fd = open(marker_path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	__cleanup(globfree) glob_t files = {};

	/* On a full disk, the grace period starts later. */
	if (marker_fd < 0)
		return 0;
	TRY(paths_find(pathf("%s*", copy_path), &files));
	/* Each download attempt rewrites the metadata, including those of `check` and `compile`. */
	for (size_t i = 0; i < files.gl_pathc; i++)
		if (is_recently_modified(files.gl_pathv[i]))
			return 0;
	for (size_t i = 0; i < files.gl_pathc; i++)
		TRY(path_remove(files.gl_pathv[i]));
	return 0;
}

/* Lists the copy's path for each feed that has any file in the cache, and removes temporary files.
 */
static int scan_cache(string_vec *copy_paths)
{
	__cleanup(globfree) glob_t files = {};

	TRY(paths_find(CACHE_DIRECTORY "/*", &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char *path = files.gl_pathv[i];
		char *suffix = strchrnul(path, '.');

		/* Writers hold the lock for as long as they have a named temporary file. */
		if (strstr(suffix, "tmp")) {
			TRY(path_remove(path));
			continue;
		}
		*suffix = '\0';
		if (strlen(path) == COPY_PATH_LENGTH && !strings_contain(copy_paths, path))
			TRY(strings_add(copy_paths, path));
	}
	return 0;
}

int feeds_prune_cache(const string_vec *used_urls)
{
	__cleanup(strings_free) string_vec cached_paths = {}, used_paths = {};
	autoclose int lock_fd = is_cache_writable() ? cache_lock(LOCK_NB) : -ENOENT;

	if (lock_fd < 0)
		return lock_fd == -ENOENT || lock_fd == -EWOULDBLOCK ? 0 : lock_fd;
	TRY(scan_cache(&cached_paths));
	TRY(list_used_copies(used_urls, &used_paths));
	vec_for_each(path, &cached_paths)
		TRY(strings_contain(&used_paths, *path) ?
			    path_remove(pathf("%s" MARKER_SUFFIX, *path)) :
			    prune_unused_feed(*path));
	return 0;
}
