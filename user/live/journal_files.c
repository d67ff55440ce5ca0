#include "live/journal_files.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "util/clock.h"

#define autojournal __cleanup(journal_close)

static struct iovec get_content(const struct journal *journal)
{
	return (struct iovec){ journal->file.data, journal->version.size };
}

static int replace_stored_journal(const char *name, struct iovec content, bool is_damaged)
{
	const char *path = get_stored_journal_path(name);
	const char *kept_path =
		pathf("%s.damaged-%llu", path, get_clock_ns(CLOCK_REALTIME) / NS_PER_MS);
	int err;

	TRY(directory_create(JOURNAL_DIRECTORY));
	if (is_damaged && link(path, kept_path))
		return fail(-errno, "cannot create %s: %m", kept_path);
	err = file_replace(path, &content, 1, 0600, DURABILITY_SYNCED);
	if (is_damaged && err)
		unlink(kept_path);
	else if (is_damaged)
		report_notice("the damaged journal is kept as %s", kept_path);
	return err;
}

static int write_unstored_journal(const char *name, struct iovec content)
{
	return file_replace(get_unstored_journal_path(name), &content, 1, 0600,
			    DURABILITY_VOLATILE);
}

int journal_files_replace(struct journal_files *files, struct iovec content, bool is_damaged)
{
	if (!has_unstored_journal(files->name)) {
		int err = replace_stored_journal(files->name, content, is_damaged);

		if (!err || !files->may_defer)
			return err;
		files->cause = error_copy_text();
	}
	return write_unstored_journal(files->name, content);
}

int journal_files_append(struct journal_files *files, struct timestamp now, const byte_vec *records,
			 struct journal_version *version)
{
	int err = journal_append(get_journal_path(files->name), now, records, version);
	autojournal struct journal stored = {};

	if (!err || !files->may_defer || has_unstored_journal(files->name))
		return err;
	files->cause = error_copy_text();
	TRY(journal_open(&stored, get_stored_journal_path(files->name)));
	stored.version.size = min(stored.version.size, version->size);
	TRY(write_unstored_journal(files->name, get_content(&stored)));
	return journal_append(get_unstored_journal_path(files->name), now, records, version);
}

/* Returns whether `copy` is an earlier state of `source`, as far as their last bytes tell. */
static bool is_prefix_of(const struct journal *copy, const struct journal *source,
			 size_t compared_size)
{
	size_t size = copy->version.size, start;

	if (copy->version.id != source->version.id || size > source->version.size ||
	    size < JOURNAL_HEADER_SIZE || journal_is_damaged(copy))
		return false;
	start = size - min(compared_size, size - JOURNAL_HEADER_SIZE);
	return !memcmp((const u8 *)copy->file.data + start, (const u8 *)source->file.data + start,
		       size - start);
}

/* The header is written last, so that it never commits more than the file holds. */
static int extend_copy(const struct journal *copy, const struct journal *source)
{
	autoclose int fd = open(copy->path.text, O_WRONLY | O_CLOEXEC);
	size_t size = copy->version.size;
	int err = fd < 0 || lseek(fd, size, SEEK_SET) < 0 ?
			  -errno :
			  write_all(fd, (const u8 *)source->file.data + size,
				    source->version.size - size);

	if (!err && (fdatasync(fd) || pwrite(fd, source->file.data, JOURNAL_HEADER_SIZE, 0) < 0))
		err = -errno;
	return err ? fail(err, "cannot write %s: %m", copy->path.text) : 0;
}

/* Avoids reading and copying a large journal in vain at each command. */
static int check_free_space(const char *path, u64 size)
{
	struct statvfs filesystem;

	if (statvfs(path, &filesystem))
		return 0;
	if (filesystem.f_flag & ST_RDONLY)
		return fail(-EROFS, "cannot write %s: %m", path);
	if (filesystem.f_blocks && filesystem.f_bfree * filesystem.f_frsize < size)
		return fail(-ENOSPC, "cannot write %s: %m", path);
	return 0;
}

static int store_journal(const char *name)
{
	autojournal struct journal unstored = {}, stored = {};
	autovec live_edit_vec edits = {};

	TRY(journal_open(&unstored, get_unstored_journal_path(name)));
	TRY(journal_open(&stored, get_stored_journal_path(name)));
	if (stored.committed_size <= stored.version.size &&
	    is_prefix_of(&stored, &unstored, SIZE_MAX))
		return extend_copy(&stored, &unstored);
	TRY(check_free_space(stored.path.text, unstored.version.size));
	TRY(journal_read(&stored, 0, get_timestamp(), &edits));
	return replace_stored_journal(name, get_content(&unstored), journal_is_damaged(&stored));
}

void journal_files_flush(struct journal_files *files)
{
	if (!has_unstored_journal(files->name))
		return;
	if (store_journal(files->name) || path_remove(get_unstored_journal_path(files->name)))
		files->cause = error_copy_text();
	else
		report_notice("the live entries are stored in %s again",
			      get_stored_journal_path(files->name));
}

static int copy_to_mirror(const char *name)
{
	autojournal struct journal journal = {}, mirror = {};
	struct iovec content;

	TRY(journal_open(&journal, get_journal_path(name)));
	TRY(journal_open(&mirror, get_journal_mirror_path(name)));
	if (!journal.version.id)
		return -ENOENT;
	if (is_prefix_of(&mirror, &journal, 0))
		return extend_copy(&mirror, &journal);
	content = get_content(&journal);
	TRY(directory_create(pathf(RUN_ROOT "/%s", name)));
	return file_replace(mirror.path.text, &content, 1, 0600, DURABILITY_VOLATILE);
}

bool journal_files_update_mirror(const struct journal_files *files)
{
	int err = copy_to_mirror(files->name);

	if (err)
		unlink(get_journal_mirror_path(files->name));
	return !err;
}

int journal_files_repair(const struct journal_files *files, struct journal_version enforced,
			 size_t compared_size)
{
	struct journal_files deferring_files = { files->name, .may_defer = true };
	autojournal struct journal journal = {}, mirror = {};
	autovec live_edit_vec edits = {};

	TRY(journal_open(&journal, get_journal_path(files->name)));
	if (!journal.version.id ||
	    (journal.version.id != enforced.id && !journal.damage.has_invalid_header) ||
	    journal_open(&mirror, get_journal_mirror_path(files->name)) ||
	    mirror.version.id != enforced.id || mirror.version.size != enforced.size ||
	    journal_is_damaged(&mirror))
		return 0;
	if (!journal_is_damaged(&journal) && is_prefix_of(&mirror, &journal, compared_size))
		return 0;
	/* The two differ, and the mirror may be the damaged one. */
	TRY(journal_read(&mirror, 0, get_timestamp(), &edits));
	if (journal_is_damaged(&mirror))
		return path_remove(mirror.path.text);
	report_notice(
		"%s is damaged or truncated; every entry was recovered from the running filter",
		journal.path.text);
	return journal_files_replace(&deferring_files, get_content(&mirror), true);
}
