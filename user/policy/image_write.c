#include <xxhash.h>

#include "policy/image_format.h"
#include "util/bytes.h"

static void count_rule_set(const struct rule_set *set, size_t *counts)
{
	counts[ARRAY_IPV4] = set->ipv4.count;
	counts[ARRAY_IPV6] = set->ipv6.count;
	for (enum family family = 0; family < FAMILIES; family++)
		counts[ARRAY_RANGES + family] = set->ranges[family].count;
	counts[ARRAY_NAMES] = set->names.count;
	counts[ARRAY_NAME_TEXT] = set->name_text.count;
}

static void write_bytes(u8 *cursor, const byte_vec *bytes)
{
	if (bytes->count)
		memcpy(cursor, bytes->items, bytes->count);
}

/* `cursors` has the start of each of the set's arrays. */
static void write_rule_set(u8 **cursors, const struct rule_set *set)
{
	vec_for_each(rule, &set->ipv4) {
		write_le32(&cursors[ARRAY_IPV4], ipv4_rule_get_origin(*rule));
		write_le32(&cursors[ARRAY_IPV4], ipv4_rule_get_address(*rule));
	}
	vec_for_each(rule, &set->ipv6) {
		write_le128(&cursors[ARRAY_IPV6], rule->address);
		write_le32(&cursors[ARRAY_IPV6], rule->origin);
	}
	for (enum family family = 0; family < FAMILIES; family++) {
		vec_for_each(rule, &set->ranges[family]) {
			write_le128(&cursors[ARRAY_RANGES + family], rule->range.first);
			write_le128(&cursors[ARRAY_RANGES + family], rule->range.last);
			write_le32(&cursors[ARRAY_RANGES + family], rule->origin);
		}
	}
	vec_for_each(rule, &set->names) {
		write_le32(&cursors[ARRAY_NAMES], rule->text);
		write_le32(&cursors[ARRAY_NAMES], rule->origin);
		write_le16(&cursors[ARRAY_NAMES], rule->length);
		write_le16(&cursors[ARRAY_NAMES], rule->scope);
		write_le32(&cursors[ARRAY_NAMES], rule->hash);
	}
	write_bytes(cursors[ARRAY_NAME_TEXT], &set->name_text);
}

/* Leaves the checksum zero, and sets `array_starts`. */
static void write_header(u8 *cursor, const struct match_options *preset, const size_t *counts,
			 u8 **array_starts)
{
	u64 fpr_bits;

	memcpy(&fpr_bits, &preset->fpr, sizeof(fpr_bits));
	cursor = mempcpy(cursor, IMAGE_MAGIC, IMAGE_MAGIC_SIZE);
	write_le32(&cursor, IMAGE_VERSION);
	write_le32(&cursor, 0);
	write_le64(&cursor, 0);
	write_le64(&cursor, fpr_bits);
	write_le32(&cursor, preset->filter);
	write_le32(&cursor, preset->answers_dns);
	for (size_t i = 0; i < IMAGE_ARRAY_COUNT; i++)
		write_le64(&cursor, counts[i]);
	for (size_t i = 0; i < IMAGE_ARRAY_COUNT; i++) {
		array_starts[i] = cursor;
		cursor += get_image_array_size(i, counts[i]);
	}
}

int image_write(const char *path, const struct rules *rules)
{
	size_t counts[IMAGE_ARRAY_COUNT] = {}, size = IMAGE_HEADER_SIZE;
	autovec byte_vec list_rows = {}, labels = {};
	u8 *cursors[IMAGE_ARRAY_COUNT];
	autobulk u8 *image = nullptr;

	TRY(list_table_encode(&rules->lists, &list_rows, &labels));
	counts[ARRAY_LISTS] = rules->lists.count;
	counts[ARRAY_LABELS] = labels.count;
	count_rule_set(&rules->block, counts + ARRAY_FIRST_RULE_SET);
	count_rule_set(&rules->allow, counts + ARRAY_FIRST_RULE_SET + RULE_SET_ARRAY_COUNT);
	for (size_t i = 0; i < IMAGE_ARRAY_COUNT; i++)
		size += get_image_array_size(i, counts[i]);
	image = bulk_alloc(size);
	if (!image)
		return fail_out_of_memory();

	write_header(image, &rules->preset, counts, cursors);
	write_bytes(cursors[ARRAY_LISTS], &list_rows);
	write_bytes(cursors[ARRAY_LABELS], &labels);
	write_rule_set(cursors + ARRAY_FIRST_RULE_SET, &rules->block);
	write_rule_set(cursors + ARRAY_FIRST_RULE_SET + RULE_SET_ARRAY_COUNT, &rules->allow);
	write_le64(&(u8 *){ image + IMAGE_CHECKSUM_OFFSET },
		   XXH3_64bits(image + IMAGE_CHECKSUM_START, size - IMAGE_CHECKSUM_START));
	return file_write_output(path, image, size);
}
