/*
 * The interfaces that the service manages, as opposed to those that an operator attached. Each is
 * a marker file in the run directory of the filter `filter_name`, so it survives a restart of the
 * service and is deleted with the filter. All functions return 0 or -errno.
 */
#pragma once

#include "util/vec.h"

int managed_interfaces_add(const char *filter_name, const char *interface);
int managed_interfaces_remove(const char *filter_name, const char *interface);
/* Appends the name of each managed interface to `interfaces`. */
int managed_interfaces_list(const char *filter_name, string_vec *interfaces);
