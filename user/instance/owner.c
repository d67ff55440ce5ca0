#include "instance/owner.h"

#include "kernel/netlink.h"

/* Also stored in the run directory, which namespaces may share although their pins are separate. */
struct owner {
	u64 netns_cookie;
	u64 control_id;
};

#define get_owner_path(instance) pathf("%s/owner", (instance)->run_directory.text)

static int read_pinned_owner(const struct instance *instance, struct owner *owner)
{
	autoclose int fd =
		map_open_pin(get_pin_path(instance->pin_directory.text, .kind = MAP_CONTROL));
	struct bpf_map_info info;

	TRY(map_get_info(TRY(fd), &info));
	*owner = (struct owner){ instance->control->netns_cookie, info.id };
	return 0;
}

/* Leaves `owner` unchanged if the file is missing or damaged. */
static int read_owner_file(const struct instance *instance, struct owner *owner)
{
	__cleanup(mapping_free) struct mapping file = {};
	int err = file_map(get_owner_path(instance), &file);

	if (file.size == sizeof(*owner))
		memcpy(owner, file.data, sizeof(*owner));
	return err == -ENOENT ? 0 : err;
}

int owner_claim(struct instance *instance)
{
	struct owner owner;
	u64 cookie;

	TRY(get_netns_cookie(&cookie));
	instance->control->netns_cookie = cookie;
	TRY(read_pinned_owner(instance, &owner));
	TRY(directory_create(instance->run_directory.text));
	return file_replace(get_owner_path(instance), &(struct iovec){ &owner, sizeof(owner) }, 1,
			    0600, DURABILITY_VOLATILE);
}

int owner_check_name_is_free(const struct instance *instance)
{
	struct owner owner = {};
	u64 cookie;

	TRY(get_netns_cookie(&cookie));
	if (instance->control && instance->control->netns_cookie == cookie)
		return 0;
	TRY(instance->control ? read_pinned_owner(instance, &owner) :
				read_owner_file(instance, &owner));
	if (!owner.control_id || !TRY(map_query_in_use(owner.control_id)))
		return 0;
	if (owner.netns_cookie != cookie)
		return fail(
			-EEXIST,
			"the filter \"%s\" belongs to another network namespace; choose another "
			"with --name or, if that namespace is gone, run `bloomwall detach --force`",
			instance->name);
	return fail(-EEXIST,
		    "the filter \"%s\" is running, but its pins are not visible here; enter the "
		    "namespace with `nsenter --net`",
		    instance->name);
}
