#include "list/source.h"

#include <sys/stat.h>

#include "list/safety.h"
#include "policy/image.h"

/* Large enough for the maximum number of entries in a load. */
#define MAX_IMAGE_SIZE (16ULL << 30)
#define MAX_MAGIC_SIZE 8

static int add_image_lists(struct rules *rules, const struct image *image,
			   const struct read_options *options)
{
	vec_for_each(compiled, &image->lists) {
		struct list_info *list;

		TRY(lists_add(&rules->lists, pathf("%s(%s)", image->label, compiled->label),
			      options->allows || compiled->allows, &list));
		if (compiled->lines > UINT32_MAX - list->first_origin)
			return fail(-E2BIG, "%s: the lists exceed the limit of 2^32 lines",
				    image->label);
		list->lines = compiled->lines;
		list->entries = compiled->entries;
		list->skipped = compiled->skipped;
		list->unreadable = compiled->unreadable;
		if (options->is_untrusted && !options->allows)
			list->image_position = compiled - image->lists.items + 1;
	}
	return 0;
}

static void apply_preset(struct rules *rules, const struct image *image,
			 const struct read_options *options)
{
	const struct match_options *preset = &image->preset;

	if (!options->is_download)
		rules->preset = *preset;
	if (options->quiet)
		return;
	if (options->is_download && (preset->fpr > 0 || preset->filter || preset->answers_dns))
		report_notice("%s is a download, so the --fpr, --filter and --dns-reply that it "
			      "was compiled with are ignored",
			      image->label);
	/* The operator who loads the image may not know how it was compiled. */
	else if (preset->fpr > 0)
		report_notice("%s was compiled with --fpr %g, so unlisted packets may be dropped",
			      image->label, preset->fpr);
}

int source_read_image(struct rules *rules, const struct mapping *file, const char *label,
		      const struct read_options *options)
{
	__cleanup(image_close) struct image image = {};
	struct rule_set *entries = options->allows ? &rules->allow : &rules->block;
	struct rules_mark start = rules_get_mark(rules);
	size_t first_name = entries->names.count;
	origin_t origin_shift;

	TRY(image_open(&image, file, label));
	TRY(image_verify_checksum(&image, file));
	TRY(add_image_lists(rules, &image, options));
	origin_shift = rules->lists.items[start.list_count].first_origin;
	TRY(image_read_rules(&image, IMAGE_BLOCK_RULES, origin_shift, entries));
	TRY(image_read_rules(&image, IMAGE_ALLOW_RULES, origin_shift, &rules->allow));
	for (size_t i = first_name; options->subdomains && i < entries->names.count; i++)
		entries->names.items[i].scope |= SCOPE_SUBDOMAINS;
	TRY(safety_apply(rules, &start, options));
	if (!start.list_count && !options->allows)
		apply_preset(rules, &image, options);
	return 0;
}

/* The file is read rather than mapped, so that it cannot change after its checksum is verified. */
static int read_image_file(struct rules *rules, int fd, const char *label,
			   const struct read_options *options)
{
	autobulk char *bytes = nullptr;
	struct stat status;
	size_t size = 0;

	if (fstat(fd, &status))
		return fail(-errno, "cannot read %s: %m", label);
	if ((u64)status.st_size > MAX_IMAGE_SIZE)
		return fail(-EFBIG, "%s: the image exceeds the limit of 16 GiB", label);
	bytes = bulk_alloc(status.st_size);
	if (!bytes)
		return fail_out_of_memory();
	for (ssize_t count; (count = pread(fd, bytes + size, status.st_size - size, size));
	     size += count)
		if (count < 0)
			return fail(-errno, "cannot read %s: %m", label);
	return source_read_image(rules, &(struct mapping){ bytes, size }, label, options);
}

static int read_spool(struct rules *rules, struct spool *spool, const struct read_options *options)
{
	struct rules_mark start = rules_get_mark(rules);

	if (is_image_file(spool->fd)) {
		TRY(spool_fill(spool, UINT64_MAX));
		return read_image_file(rules, spool->fd, spool->label, options);
	}
	TRY(list_read_spool(rules, spool, options));
	return safety_apply(rules, &start, options);
}

int source_read(struct rules *rules, int fd, const char *label, const struct read_options *options)
{
	struct spool spool = spool_from_file(fd, label);

	return read_spool(rules, &spool, options);
}

/* No magic number contains a line end, so a short first line needs no further input. */
static int wait_for_magic_number(struct spool *spool)
{
	char byte = '\0';

	for (u64 offset = 0; offset < MAX_MAGIC_SIZE && byte != '\n'; offset++)
		TRY(spool_read(spool, &byte, 1, offset));
	return 0;
}

int source_read_stream(struct rules *rules, int stream_fd, int spool_fd, const char *label,
		       const struct read_options *options)
{
	struct spool spool = { label, spool_fd, .stream_fd = stream_fd };

	TRY(wait_for_magic_number(&spool));
	return read_spool(rules, &spool, options);
}
