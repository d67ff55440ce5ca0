#include "instance/stored_allowlists.h"

#include "feed/feed.h"
#include "policy/image.h"

#define ALLOWLIST_DIRECTORY LIB_ROOT "/allow"
#define get_copy_path(instance_name) pathf(ALLOWLIST_DIRECTORY "/%s", instance_name)

static bool contains_local_allowlist(const list_vec *lists)
{
	vec_for_each(list, lists)
		if (list->allows && !is_feed_url(list->label))
			return true;
	return false;
}

int stored_allowlists_write(const char *instance_name, struct rules *rules)
{
	if (!contains_local_allowlist(&rules->lists))
		return path_remove(get_copy_path(instance_name));
	TRY(rule_set_sort_distinct(&rules->allow, &rules->lists));
	TRY(directory_create(ALLOWLIST_DIRECTORY));
	return image_write(get_copy_path(instance_name),
			   &(struct rules){ .allow = rules->allow, .lists = rules->lists });
}

int stored_allowlists_read(const char *instance_name, struct policy *policy)
{
	const char *path = get_copy_path(instance_name);
	__cleanup(mapping_free) struct mapping file = {};
	__cleanup(image_close) struct image image = {};

	TRY(file_map(path, &file));
	TRY(image_open(&image, &file, path));
	TRY(image_verify_checksum(&image, &file));
	TRY(image_read_rules(&image, IMAGE_ALLOW_RULES, 0, &policy->rules.allow));
	policy->rules.lists = exchange(image.lists, (list_vec){});
	return 0;
}
