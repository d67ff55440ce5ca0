/* An image may come from anywhere, and anybody can compute its checksum: each field is validated.
 */
#include <xxhash.h>

#include "policy/image_format.h"
#include "shared/filter_layout.h"
#include "util/bytes.h"

/* Enough of the magic to tell an image that a text transfer has damaged from a text list. */
#define DETECTED_MAGIC_SIZE 4

struct origin_mapping {
	u64 count; /* of the image's origins */
	origin_t shift;
};

static int fail_damaged(const struct image *image)
{
	return fail(-EBADMSG, "%s is damaged or truncated; fetch or compile the image again",
		    image->label);
}

static int fail_invalid_rule(const struct image *image)
{
	return fail(-EBADMSG, "%s contains invalid rules; compile the image again", image->label);
}

bool is_image_file(int fd)
{
	char start[DETECTED_MAGIC_SIZE];

	return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, IMAGE_MAGIC, sizeof(start)) == 0;
}

bool has_image_magic(const struct mapping *file)
{
	return file->size >= IMAGE_HEADER_SIZE &&
	       memcmp(file->data, IMAGE_MAGIC, IMAGE_MAGIC_SIZE) == 0;
}

/* `cursor` is at the header's array counts. Returns whether the arrays fill the file exactly. */
static bool locate_arrays(struct image *image, const struct mapping *file, const u8 *cursor)
{
	size_t offset = IMAGE_HEADER_SIZE;

	for (size_t i = 0; i < IMAGE_ARRAY_COUNT; i++) {
		u64 count = read_le64(&cursor);

		if (count > UINT32_MAX || get_image_array_size(i, count) > file->size - offset)
			return false;
		image->arrays[i] = (struct image_array){ (const u8 *)file->data + offset, count };
		offset += get_image_array_size(i, count);
	}
	return offset == file->size;
}

static byte_vec borrow_array(const struct image *image, size_t index)
{
	const struct image_array *array = &image->arrays[index];

	return (byte_vec){ (char *)array->data, array->count * image_item_sizes[index], 0 };
}

int image_open(struct image *image, const struct mapping *file, const char *label)
{
	byte_vec list_rows, labels;
	const u8 *cursor;
	u64 fpr_bits;
	u32 version;
	int err;

	*image = (struct image){ .label = label };
	if (!has_image_magic(file))
		return fail_damaged(image);
	cursor = (const u8 *)file->data + IMAGE_MAGIC_SIZE;
	version = read_le32(&cursor);
	if (version > IMAGE_VERSION)
		return fail(-EPROTO, "%s has format %u, newer than this bloomwall's %u; upgrade",
			    label, version, IMAGE_VERSION);
	image->block_local = read_le32(&cursor);
	cursor += sizeof(u64); /* the checksum */
	fpr_bits = read_le64(&cursor);
	memcpy(&image->preset.fpr, &fpr_bits, sizeof(fpr_bits));
	image->preset.filter = read_le32(&cursor);
	image->preset.answers_dns = read_le32(&cursor);
	if (version != IMAGE_VERSION || !(image->preset.fpr >= 0 && image->preset.fpr < 1) ||
	    image->preset.filter >= FILTER_KINDS || !locate_arrays(image, file, cursor))
		return fail_damaged(image);

	list_rows = borrow_array(image, ARRAY_LISTS);
	labels = borrow_array(image, ARRAY_LABELS);
	err = list_table_decode(&list_rows, &labels, &image->lists);
	return err == -EBADMSG ? fail_damaged(image) : err;
}

int image_verify_checksum(const struct image *image, const struct mapping *file)
{
	const u8 *bytes = file->data, *cursor = bytes + IMAGE_CHECKSUM_OFFSET;
	u64 checksum = XXH3_64bits(bytes + IMAGE_CHECKSUM_START, file->size - IMAGE_CHECKSUM_START);

	/* The block_local field precedes the checksum, and is zero in a compiled image. */
	if (read_le64(&cursor) != checksum || image->block_local || !image->lists.count)
		return fail_damaged(image);
	return 0;
}

/* These append to a vector that has the capacity, and return whether all rules were valid. */
static bool read_ipv4_rules(struct image_array array, struct origin_mapping origins, u64_vec *rules)
{
	bool is_valid = true;

	for (size_t i = 0, start = rules->count; i < array.count; i++) {
		origin_t origin = read_le32(&array.data);

		is_valid &= origin < origins.count;
		rules->items[start + i] =
			ipv4_rule_pack(read_le32(&array.data), origin + origins.shift);
	}
	rules->count += array.count;
	return is_valid;
}

static bool read_ipv6_rules(struct image_array array, struct origin_mapping origins,
			    ipv6_rule_vec *rules)
{
	for (size_t i = 0; i < array.count; i++) {
		u128 address = read_le128(&array.data);
		origin_t origin = read_le32(&array.data);

		if (origin >= origins.count)
			return false;
		rules->items[rules->count++] =
			(struct ipv6_rule){ address, origin + origins.shift };
	}
	return true;
}

static bool read_range_rules(struct image_array array, struct origin_mapping origins,
			     enum family family, range_rule_vec *rules)
{
	for (size_t i = 0; i < array.count; i++) {
		u128 first = read_le128(&array.data);
		u128 last = read_le128(&array.data);
		origin_t origin = read_le32(&array.data);

		if (origin >= origins.count || first >= last ||
		    last > get_family_max_address(family))
			return false;
		rules->items[rules->count++] =
			(struct range_rule){ { first, last }, origin + origins.shift };
	}
	return true;
}

static bool read_name_rules(struct image_array array, struct image_array text,
			    struct origin_mapping origins, struct rule_set *set)
{
	for (size_t i = 0; i < array.count; i++) {
		struct name_rule rule;

		rule.text = read_le32(&array.data);
		rule.origin = read_le32(&array.data);
		rule.length = read_le16(&array.data);
		rule.scope = read_le16(&array.data);
		rule.hash = read_le32(&array.data);
		if (rule.origin >= origins.count || (size_t)rule.text + rule.length > text.count ||
		    !is_valid_name((const char *)text.data + rule.text, rule.length, rule.scope))
			return false;
		rule.text += set->name_text.count;
		rule.origin += origins.shift;
		set->names.items[set->names.count++] = rule;
	}
	return true;
}

int image_read_rules(const struct image *image, enum image_rule_set source, origin_t origin_shift,
		     struct rule_set *set)
{
	const struct image_array *arrays =
		image->arrays + ARRAY_FIRST_RULE_SET + source * RULE_SET_ARRAY_COUNT;
	struct origin_mapping origins = { .shift = origin_shift };
	bool is_valid;

	vec_for_each(list, &image->lists)
		origins.count += list->lines;
	TRY(vec_reserve(&set->ipv4, arrays[ARRAY_IPV4].count));
	TRY(vec_reserve(&set->ipv6, arrays[ARRAY_IPV6].count));
	TRY(vec_reserve(&set->names, arrays[ARRAY_NAMES].count));
	TRY(rule_set_reserve_name_text(set, arrays[ARRAY_NAME_TEXT].count));
	is_valid = read_ipv4_rules(arrays[ARRAY_IPV4], origins, &set->ipv4) &&
		   read_ipv6_rules(arrays[ARRAY_IPV6], origins, &set->ipv6) &&
		   read_name_rules(arrays[ARRAY_NAMES], arrays[ARRAY_NAME_TEXT], origins, set);
	for (enum family family = 0; is_valid && family < FAMILIES; family++) {
		TRY(vec_reserve(&set->ranges[family], arrays[ARRAY_RANGES + family].count));
		is_valid = read_range_rules(arrays[ARRAY_RANGES + family], origins, family,
					    &set->ranges[family]);
	}
	if (!is_valid)
		return fail_invalid_rule(image);
	return vec_append(&set->name_text, arrays[ARRAY_NAME_TEXT].data,
			  arrays[ARRAY_NAME_TEXT].count);
}

int image_read_protected_hosts(const struct image *image, protected_host_vec *hosts)
{
	struct image_array array = image->arrays[ARRAY_PROTECTED_HOSTS];

	for (size_t i = 0; i < array.count; i++) {
		u128 address = read_le128(&array.data);
		u32 family = read_le32(&array.data);
		u32 reason = read_le32(&array.data);

		if (family >= FAMILIES || reason >= GUARD_REASONS)
			return fail_invalid_rule(image);
		TRY(protected_hosts_add(hosts, family, address, reason));
	}
	return 0;
}

void image_close(struct image *image)
{
	lists_free(&image->lists);
}
