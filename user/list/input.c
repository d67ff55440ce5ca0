#include "list/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include "list/bounds.h"
#include "list/directory.h"
#include "list/gzip.h"
#include "util/error.h"
#include "util/library.h"

#define READ_BLOCK_BYTES (128U << 10)

/* clang-format off */
#define ARCHIVE_FUNCTIONS(X) \
	X(archive_entry_filetype) \
	X(archive_entry_pathname) \
	X(archive_error_string) \
	X(archive_filter_count) \
	X(archive_format) \
	X(archive_read_data) \
	X(archive_read_free) \
	X(archive_read_new) \
	X(archive_read_next_header) \
	X(archive_read_open) \
	X(archive_read_open_fd) \
	X(archive_read_support_filter_bzip2) \
	X(archive_read_support_filter_xz) \
	X(archive_read_support_filter_zstd) \
	X(archive_read_support_format_empty) \
	X(archive_read_support_format_raw) \
	X(archive_read_support_format_tar) \
	X(archive_read_support_format_zip_seekable)
/* clang-format on */
DEFINE_LIBRARY(libarchive, "libarchive.so.13", ARCHIVE_FUNCTIONS)

enum container {
	CONTAINER_NONE,
	CONTAINER_GZIP,
	CONTAINER_STREAM, /* xz, zstd or bzip2 */
	CONTAINER_ZIP,
};

static const struct magic_number {
	const char *bytes;
	size_t length;
	enum container container;
} magic_numbers[] = {
	{ "\x1f\x8b", 2, CONTAINER_GZIP },
	{ "\xfd\x37zXZ", 5, CONTAINER_STREAM },	     /* xz */
	{ "\x28\xb5\x2f\xfd", 4, CONTAINER_STREAM }, /* zstd */
	{ "\x50\x2a\x4d\x18", 4, CONTAINER_STREAM }, /* zstd, from pzstd */
	{ "BZh", 3, CONTAINER_STREAM },		     /* bzip2 */
	{ "PK\3\4", 4, CONTAINER_ZIP },
	{ "PK\5\6", 4, CONTAINER_ZIP },
};

static enum container detect_container(const char *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(magic_numbers); i++)
		if (memcmp(header, magic_numbers[i].bytes, magic_numbers[i].length) == 0)
			return magic_numbers[i].container;
	return CONTAINER_NONE;
}

struct archive_source {
	/* libarchive does not verify the checksum of gzip, and a flipped bit changes an address. */
	struct gzip_reader gzip;
	u64 offset; /* in the spool, unless `gzip` is open */
	int error;  /* of the read that failed inside libarchive's callback */
	char block[READ_BLOCK_BYTES];
};

static la_ssize_t read_source_block(struct archive *, void *context, const void **block)
{
	struct input *input = context;
	struct archive_source *source = input->source;
	ssize_t length =
		source->gzip.state ?
			gzip_read(&source->gzip, source->block, READ_BLOCK_BYTES) :
			spool_read(input->spool, source->block, READ_BLOCK_BYTES, source->offset);

	if (length < 0) {
		source->error = length;
		return ARCHIVE_FATAL;
	}
	*block = source->block;
	source->offset += length;
	return length;
}

static int fail_decompression(const struct input *input)
{
	if (input->source && input->source->error)
		return input->source->error;
	return fail(-EBADMSG, "%s: the compressed file is truncated or corrupt (%s)", input->label,
		    libarchive.archive_error_string(input->archive) ?: "invalid data");
}

/* Unlike the streaming zip reader, this one detects truncation. It needs the whole file. */
static int open_zip(struct input *input)
{
	TRY(spool_fill(input->spool, UINT64_MAX));
	libarchive.archive_read_support_format_zip_seekable(input->archive);
	if (lseek(input->spool->fd, 0, SEEK_SET))
		return fail(-errno, "cannot read %s: %m", input->label);
	if (libarchive.archive_read_open_fd(input->archive, input->spool->fd, READ_BLOCK_BYTES))
		return fail_decompression(input);
	return 0;
}

static int open_archive(struct input *input, enum container container)
{
	TRY(libarchive_open());
	input->archive = libarchive.archive_read_new();
	if (!input->archive)
		return fail_out_of_memory();
	if (container == CONTAINER_ZIP)
		return open_zip(input);
	libarchive.archive_read_support_filter_xz(input->archive);
	libarchive.archive_read_support_filter_zstd(input->archive);
	libarchive.archive_read_support_filter_bzip2(input->archive);
	libarchive.archive_read_support_format_tar(input->archive);
	libarchive.archive_read_support_format_raw(input->archive);
	libarchive.archive_read_support_format_empty(input->archive);
	input->source = calloc(1, sizeof(*input->source));
	if (!input->source)
		return fail_out_of_memory();
	if (container == CONTAINER_GZIP)
		TRY(gzip_open_spool(&input->source->gzip, input->spool));
	if (libarchive.archive_read_open(input->archive, input, nullptr, read_source_block,
					 nullptr) ||
	    (container == CONTAINER_STREAM && libarchive.archive_filter_count(input->archive) < 2))
		return fail_decompression(input);
	return 0;
}

static int check_size(const struct input *input, u64 size)
{
	if (size > MAX_LIST_BYTES)
		return fail(-EFBIG, "%s: the list exceeds the limit of %llu GiB; split it",
			    input->label, MAX_LIST_BYTES >> 30);
	if (input->archive && size > RATIO_CHECK_MIN_BYTES &&
	    size > max(input->file_size, input->spool->size) * MAX_COMPRESSION_RATIO)
		return fail(
			-EFBIG,
			"%s: the compression ratio exceeds the limit of %d; decompress it first",
			input->label, MAX_COMPRESSION_RATIO);
	return 0;
}

int input_open(struct input *input, struct spool *spool)
{
	struct stat status;
	char header[8] = {};

	*input = (struct input){ .label = spool->label, .spool = spool };
	if (fstat(spool->fd, &status) || pread(spool->fd, header, sizeof(header), 0) < 0)
		return fail(-errno, "cannot read %s: %m", input->label);
	input->file_size = status.st_size;
	if (detect_container(header) != CONTAINER_NONE)
		return open_archive(input, detect_container(header));
	return check_size(input, input->file_size);
}

static bool is_list_member(struct archive_entry *entry)
{
	const char *path = libarchive.archive_entry_pathname(entry) ?: "list";

	return libarchive.archive_entry_filetype(entry) == AE_IFREG &&
	       is_list_file_name(basename(path));
}

/* A tar file ends before its gzip stream does, and the checksum comes last. */
static int finish_archive(struct input *input)
{
	struct archive_source *source = input->source;
	ssize_t length;

	while (source && source->gzip.state &&
	       (length = gzip_read(&source->gzip, source->block, READ_BLOCK_BYTES))) {
		input->offset += TRY(length);
		TRY(check_size(input, input->offset));
	}
	if (!input->member_count &&
	    libarchive.archive_format(input->archive) != ARCHIVE_FORMAT_EMPTY)
		return fail(-ENOENT, "%s: the archive contains no list files", input->label);
	return 0;
}

int input_open_next_member(struct input *input)
{
	struct archive_entry *entry;

	if (!input->archive)
		return input->member_count++ == 0;
	for (;;) {
		int status = libarchive.archive_read_next_header(input->archive, &entry);
		char discarded[4096];

		if (status == ARCHIVE_EOF)
			return finish_archive(input);
		/* ARCHIVE_WARN concerns only the name of the member. */
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return fail_decompression(input);
		if (is_list_member(entry)) {
			input->member_count++;
			return 1;
		}
		/* Ignored members, even empty ones, count towards the size limits too. */
		input->offset += sizeof(discarded);
		while (TRY(input_read(input, discarded, sizeof(discarded))))
			continue;
	}
}

static ssize_t read_once(struct input *input, char *buffer, size_t size)
{
	ssize_t length;

	if (input->archive) {
		length = libarchive.archive_read_data(input->archive, buffer, size);
		return length < 0 ? fail_decompression(input) : length;
	}
	length = TRY(spool_read(input->spool, buffer, size, input->offset));
	if (!length && input->offset < input->file_size)
		return fail(-EAGAIN, "%s was truncated while it was being read", input->label);
	return length;
}

ssize_t input_read(struct input *input, char *buffer, size_t size)
{
	size_t filled = 0;

	while (filled < size) {
		ssize_t length = TRY(read_once(input, buffer + filled, size - filled));

		if (!length)
			break;
		filled += length;
		input->offset += length;
	}
	TRY(check_size(input, input->offset));
	return filled;
}

int input_wait(struct input *input, size_t size)
{
	return input->archive ? 1 : spool_wait(input->spool, input->offset + size);
}

ssize_t input_peek(struct input *input, char *buffer, size_t size)
{
	if (input->offset == input->spool->size)
		return 0;
	return spool_read(input->spool, buffer, size, input->offset);
}

void input_close(struct input *input)
{
	if (input->archive)
		libarchive.archive_read_free(take_pointer(input->archive));
	if (input->source)
		gzip_close(&input->source->gzip);
	free(take_pointer(input->source));
}
