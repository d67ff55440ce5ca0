/*
 * Records that `reload --force` accepted a cached copy that is too wide, so that later loads of
 * that filter can read it. The marker is the empty file COPY.forced-HASH, with a hash of the
 * filter's name.
 */
#pragma once

#include "feed/feed.h"

/* Creates the marker of `instance_name` if the copy of `feed` is too wide. Returns 0 or -errno. */
int forced_copy_add_marker(const struct feed *feed, const char *instance_name);
bool forced_copy_has_marker(const char *url, const char *instance_name);
/* Removes the markers of all filters for the copy of `feed`. Returns 0 or -errno. */
int forced_copy_remove_markers(const struct feed *feed);
