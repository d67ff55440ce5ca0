#include "policy/snapshot.h"

#include "policy/image.h"
#include "policy/list_table.h"
#include "util/array_file.h"

#define SNAPSHOT_MAGIC 0x3250414e53574221 /* "!BWSNAP2" */

struct snapshot_options {
	struct match_options preset;
	u64 block_local;
};

/* What a policy does not hold as plain arrays. */
struct metadata {
	VEC(struct snapshot_options) options; /* one item */
	byte_vec list_rows;
	byte_vec labels;
	u32_vec image_positions;
};

static void metadata_free(struct metadata *metadata)
{
	vec_free(&metadata->options);
	vec_free(&metadata->list_rows);
	vec_free(&metadata->labels);
	vec_free(&metadata->image_positions);
}

static struct array_layout get_layout(const struct policy *policy, const struct metadata *metadata)
{
	return (struct array_layout){ SNAPSHOT_MAGIC,
				      {
					      ARRAY_DESCRIPTOR(metadata->options),
					      ARRAY_DESCRIPTOR(metadata->list_rows),
					      ARRAY_DESCRIPTOR(metadata->labels),
					      ARRAY_DESCRIPTOR(metadata->image_positions),
					      ARRAY_DESCRIPTOR(policy->protected_hosts),
					      RULE_SET_ARRAYS(policy->protected_rules),
					      RULE_SET_ARRAYS(policy->exempt_rules),
					      RULE_SET_ARRAYS(policy->exceptions),
					      RULE_SET_ARRAYS(policy->spared),
					      RULE_SET_ARRAYS(policy->rules.allow),
					      RULE_SET_ARRAYS(policy->rules.block),
				      } };
}

int snapshot_write(int fd, const char *label, const struct policy *policy)
{
	__cleanup(metadata_free) struct metadata metadata = {};
	struct array_layout layout = get_layout(policy, &metadata);
	int err;

	TRY(vec_push(&metadata.options,
		     (struct snapshot_options){ policy->rules.preset, policy->block_local }));
	TRY(list_table_encode(&policy->rules.lists, &metadata.list_rows, &metadata.labels));
	vec_for_each(list, &policy->rules.lists)
		TRY(vec_push(&metadata.image_positions, list->image_position));
	err = array_file_write(fd, &layout);
	return err ? fail(err, "cannot write %s: %m", label) : 0;
}

static int borrow_policy(struct policy *policy, const struct mapping *file)
{
	struct metadata metadata = {};
	struct array_layout layout = get_layout(policy, &metadata);

	if (!array_file_borrow(file, &layout) || metadata.options.count != 1)
		return -EBADMSG;
	policy->rules.preset = metadata.options.items->preset;
	policy->block_local = metadata.options.items->block_local;
	TRY(list_table_decode(&metadata.list_rows, &metadata.labels, &policy->rules.lists));
	for (size_t i = 0; i < min(policy->rules.lists.count, metadata.image_positions.count); i++)
		policy->rules.lists.items[i].image_position = metadata.image_positions.items[i];
	return 0;
}

/* A filter that bloomwall 0.1.0 loaded has an image without a checksum as its snapshot. */
static int migrate_image(struct policy *policy, const struct mapping *file, const char *path)
{
	__cleanup(image_close) struct image image = {};

	TRY(image_open(&image, file, path));
	TRY(image_read_rules(&image, IMAGE_BLOCK_RULES, 0, &policy->rules.block));
	TRY(image_read_rules(&image, IMAGE_ALLOW_RULES, 0, &policy->rules.allow));
	TRY(image_read_protected_hosts(&image, &policy->protected_hosts));
	policy->rules.preset = image.preset;
	policy->block_local = image.block_local;
	/* Without lists, exceptions count as allow rules, as they do in that version's tables. */
	TRY(policy_finalize(policy));
	policy->rules.lists = exchange(image.lists, (list_vec){});
	return 0;
}

int snapshot_open(struct snapshot *snapshot, const char *path)
{
	struct mapping *file = &snapshot->file;
	int err;

	TRY(file_map(path, file));
	err = has_image_magic(file) ? migrate_image(&snapshot->policy, file, path) :
				      borrow_policy(&snapshot->policy, file);
	if (err == -EBADMSG)
		return fail(err, "%s is damaged or truncated; run `bloomwall reload`", path);
	return err;
}

void snapshot_close(struct snapshot *snapshot)
{
	policy_free(&snapshot->policy);
	mapping_free(&snapshot->file);
}
