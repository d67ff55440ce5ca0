/* Writes journal format 2. */
#include <fcntl.h>

#include "live/journal_format.h"
#include "util/random.h"

static void encode_header(u8 *bytes, struct timestamp now, struct journal_version version)
{
	u8 *cursor = mempcpy(bytes, JOURNAL_MAGIC, sizeof(JOURNAL_MAGIC));

	write_le64(&cursor, JOURNAL_FORMAT);
	write_le64(&cursor, version.id);
	write_le64(&cursor, version.size);
	write_timestamp(&cursor, now);
	write_le64(&cursor, XXH3_64bits(bytes, cursor - bytes));
}

/* Appends a batch of `edits` to `content`, which starts at `file_offset` in the journal. */
static int encode_batch(byte_vec *content, u64 file_offset, struct timestamp now,
			const live_edit_vec *edits)
{
	size_t start = content->count;
	u8 *header, *cursor;

	TRY(vec_append(content, (char[BATCH_HEADER_SIZE]){}, BATCH_HEADER_SIZE));
	vec_for_each(edit, edits) {
		size_t offset = content->count;

		TRY(live_edit_append_record(content, edit, now.boot_ms));
		TRY(vec_reserve(content, RECORD_CHECKSUM_SIZE));
		write_le32(&(u8 *){ (u8 *)content->items + content->count },
			   compute_record_checksum((const void *)(content->items + offset),
						   file_offset + offset));
		content->count += RECORD_CHECKSUM_SIZE;
	}
	header = cursor = (u8 *)content->items + start;
	write_le64(&cursor, content->count - start - BATCH_HEADER_SIZE);
	write_timestamp(&cursor, now);
	write_le64(&cursor, 0);
	write_le64(&cursor, XXH3_64bits(header, cursor - header));
	return 0;
}

int journal_encode(struct timestamp now, const live_edit_vec *entries, byte_vec *content,
		   struct journal_version *version)
{
	TRY(vec_append(content, (char[JOURNAL_HEADER_SIZE]){}, JOURNAL_HEADER_SIZE));
	TRY(encode_batch(content, 0, now, entries));
	*version = (struct journal_version){ get_random_u64() | 1, content->count };
	encode_header((u8 *)content->items, now, *version);
	return 0;
}

static int write_header(int fd, struct timestamp now, struct journal_version version)
{
	u8 header[JOURNAL_HEADER_SIZE];

	encode_header(header, now, version);
	return pwrite(fd, header, sizeof(header), 0) < 0 ? -errno : 0;
}

static int write_batch(int fd, u64 offset, const byte_vec *batch)
{
	if (lseek(fd, offset, SEEK_SET) < 0)
		return -errno;
	TRY(write_all(fd, batch->items, batch->count));
	return fdatasync(fd) ? -errno : 0;
}

int journal_append(const char *path, struct timestamp now, const byte_vec *records,
		   struct journal_version *version)
{
	autovec live_edit_vec edits = {};
	autovec byte_vec batch = {};
	autoclose int fd = -1;
	int err;

	TRY(live_edits_parse(&edits, records->items, records->count, now.boot_ms, 0));
	TRY(encode_batch(&batch, version->size, now, &edits));
	fd = open(path, O_WRONLY | O_CLOEXEC);
	err = fd < 0 ? -errno : write_batch(fd, version->size, &batch);
	if (!err) {
		version->size += batch.count;
		/* A complete batch counts without this, so it needs no sync and may fail. */
		write_header(fd, now, *version);
		return 0;
	}
	if (fd >= 0 && ftruncate(fd, version->size))
		return fail(err, "cannot write %s: %m; the edit may still take effect later", path);
	return fail(err, "cannot write %s: %m", path);
}

int journal_write_checkpoint(const char *path, struct timestamp now, struct journal_version version)
{
	autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);
	int err = fd < 0 ? -errno : write_header(fd, now, version);

	return err ? fail(err, "cannot write %s: %m", path) : 0;
}
