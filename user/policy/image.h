/* Image format 1: rules with their lists and lines. docs/architecture.md has the layout. */
#pragma once

#include "policy/policy.h"
#include "util/file.h"

#define IMAGE_ARRAY_COUNT 20

/* A parsed header and list table. The arrays point into the file. */
struct image {
	const char *label; /* for error messages */
	struct match_options preset;
	bool block_local;
	list_vec lists;
	struct image_array {
		const u8 *data;
		size_t count;
	} arrays[IMAGE_ARRAY_COUNT];
};

enum image_rule_set {
	IMAGE_BLOCK_RULES,
	IMAGE_ALLOW_RULES,
};

/* Returns whether the file `fd` starts with an image's magic. */
bool is_image_file(int fd);
bool has_image_magic(const struct mapping *file);

/* Writes sorted `rules` to `path`, atomically and durably. */
int image_write(const char *path, const struct rules *rules);

/* Parses the header and the list table of `file`, which must outlive `image`. */
int image_open(struct image *image, const struct mapping *file, const char *label);
int image_verify_checksum(const struct image *image, const struct mapping *file);
/* Validates one rule set and appends it to `set`, with `origin_shift` added to each origin. */
int image_read_rules(const struct image *image, enum image_rule_set source, origin_t origin_shift,
		     struct rule_set *set);
/* Appends the protected hosts, which only the snapshots of bloomwall 0.1.0 have. */
int image_read_protected_hosts(const struct image *image, protected_host_vec *hosts);
void image_close(struct image *image);
