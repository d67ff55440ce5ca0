#include "instance/instance.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "instance/owner.h"
#include "kernel/bpffs.h"
#include "kernel/netlink.h"

/* bpffs does not accept dots. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct map_search {
	struct map_selector selector;
	int fd;
};

int instance_init(struct instance *instance, const char *name)
{
	*instance = (struct instance){ .name = name };
	if (!*name || strlen(name) >= INSTANCE_NAME_SIZE || name[strspn(name, NAME_CHARACTERS)])
		return fail(-EINVAL,
			    "invalid filter name \"%s\": expected 1 to %d letters, digits, - or _",
			    name, INSTANCE_NAME_SIZE - 1);
	path_format(&instance->pin_directory, PIN_ROOT "/%s", name);
	path_format(&instance->run_directory, RUN_ROOT "/%s", name);
	TRY(kernel_check());
	return bpffs_check_owner();
}

int instance_create_roots(void)
{
	TRY(directory_create(RUN_ROOT));
	return bpffs_prepare();
}

static void unmap_control(struct instance *instance)
{
	mapping_free(&instance->control_memory);
	instance->control = nullptr;
}

void instance_close(struct instance *instance)
{
	unmap_control(instance);
	vec_free(&instance->attachments);
}

int instance_query_attachments(struct instance *instance)
{
	return attachments_query(&instance->attachments, instance->name);
}

static int keep_if_selected(void *context, int fd, const struct bpf_map_info *,
			    struct map_selector selector)
{
	struct map_search *search = context;

	if (search->fd >= 0 || !map_selectors_equal(search->selector, selector))
		return 0;
	search->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return search->fd < 0 ? fail(-errno, "cannot duplicate a map's descriptor: %m") : 0;
}

int instance_open_map(struct instance *instance, struct map_selector selector)
{
	struct map_search search = { selector, -1 };
	struct path path;
	int result;

	pin_path_format(&path, instance->pin_directory.text, selector);
	result = instance->has_valid_pins ? map_open_pin(path.text) : -ENOENT;
	if (result != -ENOENT)
		return result;
	if (!instance->attachments.count)
		TRY(instance_query_attachments(instance));
	result = attachments_visit_maps(&instance->attachments, keep_if_selected, &search);
	if (search.fd >= 0 || result)
		return search.fd >= 0 ? search.fd : result;
	return fail(-ENOENT, "%s is missing; run `bloomwall reload`", path.text);
}

static int map_control(struct instance *instance, int fd, enum instance_flags flags)
{
	unmap_control(instance);
	TRY(map_mmap(fd, PROT_READ | (flags & INSTANCE_WRITABLE_CONTROL ? PROT_WRITE : 0), SIZE_MAX,
		     &instance->control_memory));
	instance->control = instance->control_memory.data;
	return 0;
}

int instance_map_pinned_control(struct instance *instance, enum instance_flags flags)
{
	autoclose int fd =
		map_open_pin(get_pin_path(instance->pin_directory.text, .kind = MAP_CONTROL));

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	return map_control(instance, fd, flags);
}

/* Returns 1 if the pinned `control` is this namespace's and its generation has files, or 0. */
static int check_pins(struct instance *instance)
{
	u64 cookie;

	TRY(get_netns_cookie(&cookie));
	if (!instance->control || instance->control->netns_cookie != cookie)
		return 0;
	instance->generation = instance->control->generation;
	if (!access(get_generation_path(instance, instance->generation, ""), F_OK))
		return 1;
	return errno == ENOENT ? 0 :
				 fail(-errno, "cannot access %s: %m", instance->run_directory.text);
}

/* A program runs as soon as it is attached, unless it has joined a predecessor in a dispatcher. */
static int track_active_generation(void *context, const struct attached_program *attached)
{
	u64 *generation = context;

	if (attached->direction == EGRESS || attached->attachment->xdp.program_count == 1)
		*generation = max(*generation, attached->program.generation);
	return 0;
}

int instance_find(struct instance *instance, enum instance_flags flags)
{
	autoclose int control_fd = -1;

	TRY(instance_map_pinned_control(instance, flags));
	instance->has_valid_pins = TRY(check_pins(instance));
	if (instance->has_valid_pins && !instance->control->update_in_progress &&
	    !(flags & INSTANCE_WITH_ATTACHMENTS))
		return 0;

	TRY(instance_query_attachments(instance));
	/* An instance with valid pins outlives its interfaces, which may come back. */
	if (!instance->has_valid_pins && !attachments_have_program(&instance->attachments)) {
		TRY(owner_check_name_is_free(instance));
		unmap_control(instance);
		return 0;
	}
	if (!instance->has_valid_pins) {
		control_fd =
			instance_open_map(instance, (struct map_selector){ .kind = MAP_CONTROL });
		TRY(map_control(instance, TRY(control_fd), flags));
	}
	instance->generation = instance->control->generation;
	return attachments_visit_programs(&instance->attachments, track_active_generation,
					  &instance->generation);
}

static int pin_if_stale(void *context, int fd, const struct bpf_map_info *info,
			struct map_selector selector)
{
	const struct instance *instance = context;
	struct bpf_map_info pinned_info;
	autoclose int pinned_fd = -1;
	struct path path;

	if (selector.kind == MAP_KINDS || map_descriptors[selector.kind].scope == MAP_SCOPE_PROGRAM)
		return 0;
	pinned_fd = map_open_pin(pin_path_format(&path, instance->pin_directory.text, selector));
	if (pinned_fd >= 0)
		TRY(map_get_info(pinned_fd, &pinned_info));
	if (pinned_fd >= 0 && pinned_info.id == info->id)
		return 0;
	TRY(directory_create(pathf("%s/" TABLES_DIRECTORY, instance->pin_directory.text)));
	return map_pin(fd, path.text);
}

int instance_restore_pins(struct instance *instance)
{
	TRY(attachments_visit_maps(&instance->attachments, pin_if_stale, instance));
	instance->has_valid_pins = true;
	return 0;
}

int instance_remove(struct instance *instance)
{
	unmap_control(instance);
	remove_stale_dispatchers(instance->name);
	/* In this order, since pins without files count as no instance. */
	TRY(path_remove(instance->run_directory.text));
	return path_remove(instance->pin_directory.text);
}

int fail_instance_missing(const struct instance *instance)
{
	return fail(-ENOENT, "there is no filter \"%s\"; create it with `bloomwall attach`",
		    instance->name);
}
