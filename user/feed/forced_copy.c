#include "feed/forced_copy.h"

#include <fcntl.h>
#include <xxhash.h>

#include "feed/body.h"
#include "feed/cache.h"

#define MARKER_INFIX ".forced-"

static const char *format_marker_path(struct path *path, const char *url, const char *instance_name)
{
	return path_format(path, "%s" MARKER_INFIX "%016llx",
			   cache_format_path(&(struct path){}, url),
			   (u64)XXH3_64bits(instance_name, strlen(instance_name)));
}

int forced_copy_add_marker(const struct feed *feed, const char *instance_name)
{
	autoclose int fd = -1;
	struct path path;

	if (!feed->has_copy || !body_is_copy_too_wide(feed))
		return 0;
	fd = open(format_marker_path(&path, feed->url, instance_name),
		  O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || fsync(fd))
		return fail(-errno, "cannot write %s: %m", path.text);
	return 0;
}

bool forced_copy_has_marker(const char *url, const char *instance_name)
{
	return !access(format_marker_path(&(struct path){}, url, instance_name), F_OK);
}

int forced_copy_remove_markers(const struct feed *feed)
{
	__cleanup(globfree) glob_t markers = {};

	TRY(paths_find(pathf("%s" MARKER_INFIX "*", feed->copy.text), &markers));
	for (size_t i = 0; i < markers.gl_pathc; i++)
		TRY(path_remove(markers.gl_pathv[i]));
	return 0;
}
