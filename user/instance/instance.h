/*
 * An instance is what the manual calls a filter: a named set of rules, maps and attachments. In
 * the code, "filter" means a Bloom filter. Queries open one through view.h, and changes through
 * transaction.h.
 */
#pragma once

#include "instance/attachment.h"

struct instance {
	const char *name;
	struct path pin_directory, run_directory;
	volatile struct control *control; /* nullptr if the instance does not exist */
	struct mapping control_memory;
	u64 generation; /* the active one */
	/* If this is false, the pins are missing or another instance's, and programs lead to the
	 * maps. */
	bool has_valid_pins;
	attachment_vec attachments; /* empty until they are queried */
};

enum instance_flags {
	/* Query the attachments even if the pins suffice, which takes a netlink dump. */
	INSTANCE_WITH_ATTACHMENTS = 1,
	INSTANCE_WRITABLE_CONTROL = 2,
};

/* Checks `name`, the kernel and the privileges. It changes nothing. */
int instance_init(struct instance *instance, const char *name);
/* Creates RUN_ROOT and PIN_ROOT, and mounts bpffs if necessary. */
int instance_create_roots(void);
/*
 * Sets instance->control and instance->generation, and changes nothing. Returns -EEXIST if the
 * name belongs to an instance that cannot be reached from here.
 */
int instance_find(struct instance *instance, enum instance_flags flags);
int instance_query_attachments(struct instance *instance);
void instance_close(struct instance *instance);

/* Returns a descriptor of a map of the instance, -ENOENT if it has none, or -errno. */
int instance_open_map(struct instance *instance, struct map_selector selector);
/* Maps the instance's `control` from its pin, or leaves it nullptr if there is no pin. */
int instance_map_pinned_control(struct instance *instance, enum instance_flags flags);
/* Pins every shared map of the attached programs whose pin is missing or stale. */
int instance_restore_pins(struct instance *instance);
/* Removes all pins and run-time files. */
int instance_remove(struct instance *instance);

/* Sets the "no such filter" message, and returns -ENOENT. */
int fail_instance_missing(const struct instance *instance);

/* These two are valid to the end of the enclosing block. */
#define get_lock_path(instance) pathf("%s.lock", (instance)->run_directory.text)
#define get_generation_path(instance, number, file_name) \
	pathf("%s/%llu/%s", (instance)->run_directory.text, (u64)(number), file_name)
