/* The constants of image format 1, shared by its reader and its writer. */
#pragma once

#include "policy/image.h"
#include "policy/list_table.h"

/* The first byte and the line ends reveal a transfer that treated the file as text. */
#define IMAGE_MAGIC "\211BWL\r\n\032\n"
#define IMAGE_MAGIC_SIZE 8
#define IMAGE_VERSION 1
#define IMAGE_CHECKSUM_OFFSET 16
#define IMAGE_CHECKSUM_START 24 /* the checksum covers everything from here on */
#define IMAGE_HEADER_SIZE 200
#define IMAGE_ALIGNMENT 8

/* The arrays of one rule set, relative to its first. */
enum {
	ARRAY_IPV4,
	ARRAY_IPV6,
	ARRAY_RANGES, /* one for each family */
	ARRAY_NAMES = ARRAY_RANGES + FAMILIES,
	ARRAY_NAME_TEXT,
	RULE_SET_ARRAY_COUNT,
};

/* The arrays of an image. Those after the two rule sets are empty in a compiled image. */
enum {
	ARRAY_LISTS,
	ARRAY_LABELS,
	ARRAY_FIRST_RULE_SET,
	ARRAY_PROTECTED_HOSTS = 18,
};

#define RULE_SET_ITEM_SIZES 8, 20, 36, 36, 16, 1

static constexpr u8 image_item_sizes[IMAGE_ARRAY_COUNT] = {
	LIST_ROW_SIZE, 1, RULE_SET_ITEM_SIZES, RULE_SET_ITEM_SIZES, 36, 36, 36, 36, 24, 40,
};

/* Returns the size of `count` items of the array at `index`, with padding. */
static inline size_t get_image_array_size(size_t index, size_t count)
{
	return round_up(count * image_item_sizes[index], IMAGE_ALIGNMENT);
}
