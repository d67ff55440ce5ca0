#include "service/managed_interfaces.h"

#include <glob.h>

#include "util/file.h"

/* A restart after an upgrade reads the markers of the previous version, so this name is fixed. */
#define MARKER_PREFIX "serves-"
#define format_marker_path(filter_name, interface) \
	pathf(RUN_ROOT "/%s/" MARKER_PREFIX "%s", filter_name, interface)

int managed_interfaces_add(const char *filter_name, const char *interface)
{
	return file_replace(format_marker_path(filter_name, interface), nullptr, 0, 0600,
			    DURABILITY_VOLATILE);
}

int managed_interfaces_remove(const char *filter_name, const char *interface)
{
	return path_remove(format_marker_path(filter_name, interface));
}

int managed_interfaces_list(const char *filter_name, string_vec *interfaces)
{
	__cleanup(globfree) glob_t markers = {};

	TRY(paths_find(format_marker_path(filter_name, "*"), &markers));
	for (size_t i = 0; i < markers.gl_pathc; i++)
		TRY(strings_add(interfaces, basename(markers.gl_pathv[i]) + strlen(MARKER_PREFIX)));
	return 0;
}
