#include "feed/body.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "feed/cache.h"
#include "feed/privileges.h"
#include "list/gzip.h"
#include "list/source.h"
#include "util/job.h"
#include "util/text.h"

/* A file with a NUL byte in this many leading bytes is binary. */
constexpr size_t BINARY_PROBE_SIZE = 512;
/* Prose may have this many lines that parse as hostnames. */
constexpr u64 MAX_NAMES_IN_PROSE = 10;

struct validation {
	const struct feed *feed;
	struct read_options options;
	int fd;
	struct list_summary *summary;
};

static int compare_range_rules(const void *left, const void *right)
{
	const struct range *a = &((const struct range_rule *)left)->range;
	const struct range *b = &((const struct range_rule *)right)->range;

	if (a->first != b->first)
		return a->first < b->first ? -1 : 1;
	return (a->last > b->last) - (a->last < b->last);
}

static u64 count_distinct_ranges(range_rule_vec *ranges)
{
	u64 count = 1;

	if (!ranges->count)
		return 0;
	qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_range_rules);
	for (size_t i = 1; i < ranges->count; i++)
		count += compare_range_rules(&ranges->items[i - 1], &ranges->items[i]) != 0;
	return count;
}

/* Reorders the ranges, so `set` may only be freed afterwards. */
static int count_distinct_rules(struct rule_set *set, struct entry_counts *counts)
{
	/* Without a list table, duplicates in different lists of an image are removed too. */
	TRY(rule_set_sort_distinct(set, &(list_vec){}));
	counts->addresses = set->ipv4.count + set->ipv6.count +
			    count_distinct_ranges(&set->ranges[IPV4]) +
			    count_distinct_ranges(&set->ranges[IPV6]);
	counts->names = set->names.count;
	return 0;
}

/* Rejects what a load would reject, because only the cached copy is available after a reboot. */
static int summarize_list(const struct feed *feed, struct read_options options, int fd,
			  struct list_summary *summary)
{
	__cleanup(rules_free) struct rules rules = {};
	u64 invalid_count = 0;

	options.quiet = true;
	*summary = (struct list_summary){};
	TRY(source_read(&rules, fd, feed->label.text, &options));
	TRY(count_distinct_rules(options.allows ? &rules.allow : &rules.block, &summary->counts));
	vec_for_each(list, &rules.lists) {
		summary->entry_count += list->entries;
		invalid_count += list->unreadable;
	}
	if (!summary->entry_count && invalid_count)
		return fail(-EBADMSG, "the download is not a list");
	if (!options.force && options.is_untrusted && !summary->counts.addresses && invalid_count &&
	    summary->entry_count <= min(invalid_count, MAX_NAMES_IN_PROSE))
		return fail(-EBADMSG,
			    "the download is not a list: %llu of its %llu lines cannot be parsed "
			    "(--force accepts it)",
			    invalid_count, invalid_count + summary->entry_count);
	return 0;
}

static int summarize_copy(const struct feed *feed, struct read_options options,
			  struct list_summary *summary)
{
	autoclose int fd = open(feed->copy.text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail(-errno, "cannot read %s: %m", feed->copy.text);
	return summarize_list(feed, options, fd, summary);
}

int body_summarize_copy(const struct feed *feed, struct list_summary *summary)
{
	return summarize_copy(feed, feed->options, summary);
}

bool body_is_copy_too_wide(const struct feed *feed)
{
	struct read_options options = feed->options;

	options.force = false;
	return summarize_copy(feed, options, &(struct list_summary){}) == -ECANCELED;
}

static int run_validation_job(void *context)
{
	const struct validation *validation = context;

	messages_set_sink(nullptr);
	TRY(privileges_drop());
	return summarize_list(validation->feed, validation->options, validation->fd,
			      validation->summary);
}

static int summarize_in_job(const struct feed *feed, struct read_options options, int body_fd,
			    struct list_summary *summary)
{
	autoclose int read_only_fd = open(pathf(FD_PATH_FORMAT, body_fd), O_RDONLY | O_CLOEXEC);
	struct validation validation = { feed, options, read_only_fd, summary };
	struct job job;

	if (read_only_fd < 0)
		return fail(-errno, "cannot read the download: %m");
	TRY(job_start_with_fd(&job, run_validation_job, &validation, summary, sizeof(*summary),
			      read_only_fd));
	return job_wait(&job);
}

/* Tries the options without overrides first, to determine summary->needs_override. */
static int summarize_download(const struct feed *feed, int body_fd, struct list_summary *summary)
{
	struct read_options options = feed->options;
	struct error_text error_text;
	int err;

	options.force = false;
	options.is_untrusted |= feed->override_scope == OVERRIDE_PROCESS;
	err = summarize_in_job(feed, options, body_fd, summary);
	if (!err || (!feed->options.force && options.is_untrusted == feed->options.is_untrusted))
		return err;
	error_text = error_copy_text();
	if (feed->override_scope == OVERRIDE_COPY &&
	    (err != -ECANCELED || !body_is_copy_too_wide(feed)))
		return fail(err, "%s", error_text.text);
	TRY(summarize_in_job(feed, feed->options, body_fd, summary));
	summary->needs_override = true;
	return 0;
}

static bool ends_with_newline(const struct mapping *file)
{
	return file->size && ((const char *)file->data)[file->size - 1] == '\n';
}

/*
 * Detects truncation of a body of unknown length, whose last line could be a prefix of another
 * address: the cached copy is text that ends with a newline, and the body does not.
 */
static bool has_partial_last_line(const struct feed *feed, int body_fd)
{
	__cleanup(mapping_free) struct mapping copy = {}, body = {};

	if (file_map(feed->copy.text, &copy) || file_map(pathf(FD_PATH_FORMAT, body_fd), &body))
		return false;
	return ends_with_newline(&copy) &&
	       !memchr(copy.data, 0, min(copy.size, BINARY_PROBE_SIZE)) && body.size &&
	       !ends_with_newline(&body);
}

static int decompress_body(int input_fd, int output_fd, u64 max_bytes)
{
	__cleanup(gzip_close) struct gzip_reader reader = {};
	char buffer[1 << 16];

	TRY(gzip_open(&reader, input_fd, "the download"));
	for (u64 total_size = 0;;) {
		size_t size = TRY(gzip_read(&reader, buffer, sizeof(buffer)));
		int err;

		if (!size)
			return 0;
		total_size += size;
		if (total_size > max_bytes)
			return fail(-EFBIG, "the decompressed download is over the limit of %s",
				    size_to_text(max_bytes));
		err = write_all(output_fd, buffer, size);
		if (err)
			return fail(err, "cannot store the download: %m");
	}
}

static int copy_body(int input_fd, int output_fd, u64 max_bytes)
{
	for (off_t offset = 0; (u64)offset < max_bytes;) {
		ssize_t size =
			sendfile(output_fd, input_fd, &offset, min(max_bytes - offset, 1ULL << 30));

		if (size <= 0)
			return size ? fail(-errno, "cannot store the download: %m") : 0;
	}
	return 0;
}

int body_validate(const struct feed *feed, const struct download *download,
		  struct list_summary *summary)
{
	autoclose int fd = TRY(cache_create_temp_file());

	if (download->gzip_encoded)
		TRY(decompress_body(download->body_fd, fd, feed->limits.max_bytes));
	else
		TRY(copy_body(download->body_fd, fd, feed->limits.max_bytes));
	if (!download->gzip_encoded && download->close_delimited && has_partial_last_line(feed, fd))
		return fail(
			-EPIPE,
			"the download appears truncated in its last line (to accept it, remove %s)",
			feed->copy.text);
	TRY(summarize_download(feed, fd, summary));
	return take_fd(fd);
}
