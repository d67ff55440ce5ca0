/*
 * A manifest in either format is rejected, or has valid indexes and is unchanged by a round trip
 * through manifest_write(). The input is also parsed with the checksum that the field format needs.
 */
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "../unit/manifest_equality.h"

#define CHECKSUM_FIELD_SIZE (sizeof("checksum=") + 16)

static int copy_through_file(const struct manifest *manifest, struct manifest *copy)
{
	__cleanup(mapping_free) struct mapping file = {};
	autoclose int fd = memfd_create("manifest", 0);

	TRY(manifest_write(fd, "manifest", manifest));
	TRY(file_map(pathf("/proc/self/fd/%d", fd), &file));
	return manifest_parse(copy, &file);
}

static void check_manifest(const void *bytes, size_t size)
{
	__cleanup(manifest_free) struct manifest manifest = {}, copy = {};
	const struct load_options *options = &manifest.options;
	int err;

	if (manifest_parse(&manifest, &(struct mapping){ (void *)bytes, size }))
		return;
	vec_for_each(list, &manifest.list_slots)
		assert(list->slot < LIST_SLOTS);
	assert(manifest.filter < FILTER_KINDS && options->filter < FILTER_KINDS);
	assert(options->fpr >= 0 && options->fpr < 1);
	err = copy_through_file(&manifest, &copy);
	assert(!err && are_manifests_identical(&manifest, &copy));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	autofree char *checksummed = malloc(size + CHECKSUM_FIELD_SIZE);

	memcpy(checksummed, data, size);
	snprintf(checksummed + size, CHECKSUM_FIELD_SIZE, "checksum=%016llx",
		 (u64)XXH3_64bits(data, size));
	check_manifest(data, size);
	check_manifest(checksummed, size + CHECKSUM_FIELD_SIZE);
	return 0;
}
