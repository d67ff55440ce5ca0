/*
 * The operations that change an instance's lists and interfaces. Each is one transaction, and
 * leaves either the old or the new rules active.
 */
#pragma once

#include "feed/feed.h"
#include "instance/list_failure.h"
#include "instance/options.h"

/* With empty `options`, adds the interface to the instance as it is, or creates an empty one. */
int instance_attach(const char *name, const struct attach_options *interface,
		    const struct load_options *options);
int instance_load(const char *name, const struct load_options *options);
/* Repeats the active load. `force` applies to this run, and is not stored. */
int instance_reload(const char *name, bool force);
/* Detaches `interface_name`, or every interface if that is nullptr. */
int instance_detach(const char *name, const char *interface_name, bool force);
/*
 * The service's load: loads `options` with no download, and gives `count` interfaces exactly the
 * hooks that they ask for. It creates the instance if necessary. The empty `failures` receives the
 * lists that could not be read, which do not fail the load.
 */
int instance_enforce(const char *name, const struct attach_options *interfaces, size_t count,
		     const struct load_options *options, list_failure_vec *failures);
