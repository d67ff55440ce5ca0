#include "instance/sources.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "feed/forced_copy.h"
#include "instance/writers.h"
#include "list/directory.h"
#include "list/key.h"
#include "list/source.h"

typedef int source_visitor(struct sources *sources, const char *source,
			   const struct read_options *options, struct rules *rules);

bool is_address_text(const char *source)
{
	struct key key;

	return !key_parse(source, strlen(source), &key) && key.kind != KEY_NAME;
}

bool is_address_literal(const char *source)
{
	return is_address_text(source) && faccessat(AT_FDCWD, source, F_OK, AT_SYMLINK_NOFOLLOW);
}

struct read_options source_get_read_options(const struct load_options *options, const char *source,
					    bool is_allowlist)
{
	return (struct read_options){ .allows = is_allowlist,
				      .subdomains = options->subdomains,
				      .strict = options->strict,
				      .force = options->force,
				      .block_local = options->block_local,
				      .is_download = is_feed_url(source),
				      .is_untrusted = is_feed_url(source) && !options->trusted };
}

static int visit_sources(struct sources *sources, source_visitor *visit, struct rules *rules)
{
	const struct load_options *options = sources->options;

	for (int is_allowlist = 0; is_allowlist <= 1; is_allowlist++)
		vec_for_each(source, is_allowlist ? &options->allow_lists : &options->lists) {
			struct read_options read_options =
				source_get_read_options(options, *source, is_allowlist);

			read_options.force |= sources->is_forced_reload;
			TRY(visit(sources, *source, &read_options, rules));
		}
	return 0;
}

static int add_feed(struct sources *sources, const char *source, const struct read_options *options,
		    struct rules *)
{
	struct feed feed = { .url = source, .options = *options };
	bool is_service_load = sources->recovery;

	if (!is_feed_url(source))
		return 0;
	if (!sources->instance_name) {
		feed.override_scope = OVERRIDE_PROCESS;
	} else if (options->force) {
		/* `force = yes` in a configuration is permanent, unlike the --force of a load. */
		if (sources->is_reload && !sources->is_forced_reload && !is_service_load)
			feed.override_scope = OVERRIDE_COPY;
	} else if (sources->is_reload || is_service_load) {
		feed.options.force = forced_copy_has_marker(source, sources->instance_name);
		feed.override_scope = OVERRIDE_COPY;
	}
	return vec_push(&sources->feeds, feed);
}

int sources_fetch(struct sources *sources, enum feed_policy feed_policy)
{
	int err;

	TRY(visit_sources(sources, add_feed, nullptr));
	if (!sources->feeds.count)
		return 0;
	err = feeds_update(sources->feeds.items, sources->feeds.count, feed_policy);
	if (err && !(err == -ENODATA && sources->recovery))
		return err;
	if (sources->is_forced_reload)
		vec_for_each(feed, &sources->feeds)
			TRY(forced_copy_add_marker(feed, sources->instance_name));
	return 0;
}

/* Calls `read_list`, and recovers from its failure where `sources` permits that. */
static int read_or_recover(struct sources *sources, source_visitor *read_list, const char *source,
			   const struct read_options *options, struct rules *rules)
{
	struct rules checkpoint = *rules;
	int err = read_list(sources, source, options, rules);
	struct path label;

	if (!err || err == -ENOMEM || !sources->recovery ||
	    (sources->is_reload && !(is_feed_url(source) && err == -ENODATA)))
		return err;
	return recovery_replace_list(
		sources->recovery, is_feed_url(source) ? feed_format_label(&label, source) : source,
		options->allows, err, &checkpoint, rules);
}

static int open_list(const char *path, const char *label)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail(-errno, "cannot read %s: %m", label);
	report_progress("reading %s", label);
	return fd;
}

static int read_feed(const struct feed *feed, struct rules *rules)
{
	autoclose int fd = -1;

	if (!feed->has_copy)
		return fail(-ENODATA, "%s has no usable cached copy", feed->label.text);
	fd = TRY(open_list(feed->copy.text, feed->label.text));
	return source_read(rules, fd, feed->label.text, &feed->options);
}

static int read_file(struct sources *sources, const char *path, const struct read_options *options,
		     struct rules *rules)
{
	autoclose int fd = TRY(open_list(path, path));
	struct stat status;
	int err;

	if (!sources->recovery)
		return source_read(rules, fd, path, options);
	TRY(file_check_no_writer(fd, path, &status));
	err = source_read(rules, fd, path, options);
	return file_check_unmodified(fd, path, &status) ?: err;
}

static int read_directory_entry(struct sources *sources, const char *path,
				const struct read_options *options, struct rules *rules)
{
	struct stat status;

	if (stat(path, &status) || (S_ISDIR(status.st_mode) && eaccess(path, R_OK | X_OK)))
		return fail(-errno, "cannot read %s: %m", path);
	if (!S_ISREG(status.st_mode))
		return fail(-EINVAL, "%s is not a regular file; move it out of the directory",
			    path);
	return read_file(sources, path, options, rules);
}

static int read_directory(struct sources *sources, const char *path,
			  const struct read_options *options, struct rules *rules)
{
	__cleanup(strings_free) string_vec files = {};

	TRY(directory_find_lists(path, &files));
	vec_for_each(file, &files)
		TRY(read_or_recover(sources, read_directory_entry, *file, options, rules));
	return 0;
}

/* The text is read as a list of one line, so that it has the same checks as any other. */
static int read_literal(const char *text, const struct read_options *options, struct rules *rules)
{
	autoclose int fd = TRY(temp_file_create(nullptr));

	if (dprintf(fd, "%s\n", text) < 0)
		return fail(-errno, "cannot store the list %s: %m", text);
	return source_read(rules, fd, text, options);
}

/* Reads the stream `source`, and copies it to a new file `spool_name` for later reloads. */
static int spool_stream(struct sources *sources, const char *source, const char *label,
			const char *spool_name, const struct read_options *options,
			struct rules *rules)
{
	autoclose int stream_fd = -1;
	int spool_fd;

	if (streq(source, "-") && exchange(sources->has_read_standard_input, true))
		return fail(-EINVAL, "standard input can be only one list; give - once");
	stream_fd = streq(source, "-") ? dup(STDIN_FILENO) : open(source, O_RDONLY | O_CLOEXEC);
	if (stream_fd < 0)
		return fail(-errno, "cannot read %s: %m", label);
	spool_fd =
		TRY(generation_files_create(&sources->files, sources->spool_directory, spool_name));
	return source_read_stream(rules, stream_fd, spool_fd, label, options);
}

/* These paths refer to something else in each process. */
static bool is_descriptor_path(const char *source)
{
	return streq(source, "-") || streq(source, "/dev/stdin") ||
	       !strncmp(source, "/dev/fd/", strlen("/dev/fd/")) ||
	       !strncmp(source, "/proc/self/", strlen("/proc/self/"));
}

static int read_source(struct sources *sources, const char *source,
		       const struct read_options *options, struct rules *rules)
{
	const char *spool_name = pathf(SPOOL_PREFIX "%zu", ++sources->source_number);
	const char *label = streq(source, "-") ? "standard input" : source;
	int spool_fd = generation_files_find(&sources->files, spool_name);
	struct stat status = {};

	if (is_feed_url(source))
		return read_feed(&sources->feeds.items[sources->feed_index++], rules);
	/* A stored path is absolute, so the working directory of a reload has no effect. */
	if (sources->is_reload ? is_address_text(source) : is_address_literal(source))
		return read_literal(source, options, rules);
	if (spool_fd >= 0)
		return source_read(rules, spool_fd, label, options);
	if (is_descriptor_path(source) && sources->is_reload)
		return fail(-ENOENT, "the copy of the list \"%s\" is missing; run `bloomwall load`",
			    source);
	/* The URL may contain a password, so the message does not quote it. */
	if (strstr(source, "://") && access(source, F_OK))
		return fail(-EINVAL, "the URL of a list must start with http:// or https://");
	if (!is_descriptor_path(source) && stat(source, &status))
		return fail(-errno, "cannot read %s: %m", source);
	if (S_ISDIR(status.st_mode))
		return read_directory(sources, source, options, rules);
	if (S_ISREG(status.st_mode))
		return read_file(sources, source, options, rules);
	/* A pipe without a writer would block all later loads. */
	if (S_ISFIFO(status.st_mode) && sources->recovery)
		return fail(-EINVAL, "%s is a pipe, which the service cannot read", source);
	return spool_stream(sources, source, label, spool_name, options, rules);
}

static int read_or_recover_source(struct sources *sources, const char *source,
				  const struct read_options *options, struct rules *rules)
{
	return read_or_recover(sources, read_source, source, options, rules);
}

int sources_read(struct sources *sources, struct rules *rules)
{
	TRY(visit_sources(sources, read_or_recover_source, rules));
	if (sources->recovery)
		TRY(recovery_finish(sources->recovery, rules));
	rules->preset = load_options_merge_preset(sources->options, &rules->preset);
	return 0;
}

void sources_free(struct sources *sources)
{
	generation_files_close(&sources->files);
	vec_free(&sources->feeds);
}
