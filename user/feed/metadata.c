#include "feed/metadata.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "util/bytes.h"
#include "util/text.h"

#define JSON_SUFFIX ".json"
#define LEGACY_SUFFIX ".record"

constexpr int METADATA_FORMAT = 1;

/* Field offsets in a legacy file. Its modification time is `confirmed_at`. */
enum {
	LEGACY_ENTRY_COUNT = 0,	    /* u64, little-endian */
	LEGACY_ETAG = 8,	    /* NUL-terminated */
	LEGACY_LAST_MODIFIED = 264, /* NUL-terminated */
	LEGACY_CHECKSUM = 328,	    /* XXH3 of the preceding bytes, seeded with the copy's digest */
	LEGACY_SIZE = 336,
};

/* Hashes the values and not the JSON text, whose escapes depend on the jansson version. */
static const char *format_checksum(struct text_buffer *buffer, const struct feed_metadata *metadata,
				   u64 copy_digest)
{
	const char *values = pathf("%llu\n%lld\n%s\n%s", metadata->entry_count,
				   (long long)metadata->confirmed_at, metadata->validators.etag,
				   metadata->validators.last_modified);

	snprintf(buffer->text, sizeof(buffer->text), "%016llx",
		 (u64)XXH3_64bits_withSeed(values, strlen(values), copy_digest));
	return buffer->text;
}

/* A header value may contain any byte, but a JSON string must be valid UTF-8. */
static json_t *encode_latin1(const char *bytes)
{
	char utf8[2 * sizeof(struct validators)];
	size_t length = 0;

	for (const u8 *byte = (const u8 *)bytes; *byte; byte++) {
		if (*byte >= 0x80)
			utf8[length++] = 0xc0 | *byte >> 6;
		utf8[length++] = *byte & (*byte >= 0x80 ? 0xbf : 0x7f);
	}
	return json_stringn(utf8, length);
}

/* Reverses encode_latin1(). Other or longer input yields a value that fails the checksum. */
static void decode_latin1(const char *utf8, char *bytes, size_t size)
{
	size_t length = 0;

	for (const u8 *unit = (const u8 *)utf8; *unit && length < size - 1; unit++) {
		u8 byte = *unit;

		if (byte >= 0xc0)
			byte = byte << 6 | (*++unit & 0x3f);
		bytes[length++] = byte;
	}
	bytes[length] = '\0';
}

static bool decode_copy_members(json_t *root, u64 copy_digest, struct feed_metadata *metadata)
{
	struct validators *validators = &metadata->validators;
	json_int_t format, entry_count, confirmed_at, address_count, name_count;
	const char *etag, *last_modified, *checksum;

	if (json_unpack(root, "{s:I, s:I, s:I, s:s, s:s, s:s}", "format", &format, "entries",
			&entry_count, "confirmed_at", &confirmed_at, "etag", &etag, "last_modified",
			&last_modified, "checksum", &checksum) ||
	    format != METADATA_FORMAT)
		return false;
	metadata->entry_count = entry_count;
	metadata->confirmed_at = confirmed_at;
	metadata->has_counts =
		!json_unpack(root, "{s:[I, I]}", "distinct", &address_count, &name_count);
	if (metadata->has_counts)
		metadata->counts = (struct entry_counts){ address_count, name_count };
	decode_latin1(etag, validators->etag, sizeof(validators->etag));
	decode_latin1(last_modified, validators->last_modified, sizeof(validators->last_modified));
	return streq(checksum, format_checksum(&(struct text_buffer){}, metadata, copy_digest));
}

static u64 decode_le64(const char *field)
{
	return read_le64(&(const u8 *){ (const u8 *)field });
}

static bool read_legacy_file(const char *path, u64 copy_digest, struct feed_metadata *metadata)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct validators *validators = &metadata->validators;
	char data[LEGACY_SIZE];
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || read(fd, data, sizeof(data)) != sizeof(data) ||
	    decode_le64(data + LEGACY_CHECKSUM) !=
		    XXH3_64bits_withSeed(data, LEGACY_CHECKSUM, copy_digest))
		return false;
	metadata->entry_count = decode_le64(data + LEGACY_ENTRY_COUNT);
	metadata->confirmed_at = status.st_mtime;
	snprintf(validators->etag, sizeof(validators->etag), "%.*s",
		 LEGACY_LAST_MODIFIED - LEGACY_ETAG - 1, data + LEGACY_ETAG);
	snprintf(validators->last_modified, sizeof(validators->last_modified), "%.*s",
		 LEGACY_CHECKSUM - LEGACY_LAST_MODIFIED - 1, data + LEGACY_LAST_MODIFIED);
	return true;
}

bool metadata_read(const char *copy_path, u64 copy_digest, struct feed_metadata *metadata)
{
	autojson json_t *root = json_load_file(pathf("%s" JSON_SUFFIX, copy_path), 0, nullptr);
	bool is_verified;

	*metadata = (struct feed_metadata){};
	is_verified = decode_copy_members(root, copy_digest, metadata);
	if (!is_verified) {
		*metadata = (struct feed_metadata){};
		is_verified = read_legacy_file(pathf("%s" LEGACY_SUFFIX, copy_path), copy_digest,
					       metadata);
	}
	history_decode(json_object_get(root, "history"), &metadata->history);
	return is_verified;
}

static json_t *encode_metadata(u64 copy_digest, const struct feed_metadata *metadata)
{
	json_t *history = history_encode(&metadata->history), *counts = nullptr;

	if (!metadata->confirmed_at)
		return json_pack("{s:i, s:o}", "format", METADATA_FORMAT, "history", history);
	if (metadata->has_counts)
		counts = json_pack("[I, I]", (json_int_t)metadata->counts.addresses,
				   (json_int_t)metadata->counts.names);
	return json_pack("{s:i, s:I, s:I, s:o, s:o, s:s, s:o*, s:o}", "format", METADATA_FORMAT,
			 "entries", (json_int_t)metadata->entry_count, "confirmed_at",
			 (json_int_t)metadata->confirmed_at, "etag",
			 encode_latin1(metadata->validators.etag), "last_modified",
			 encode_latin1(metadata->validators.last_modified), "checksum",
			 format_checksum(&(struct text_buffer){}, metadata, copy_digest),
			 "distinct", counts, "history", history);
}

int metadata_write(const char *copy_path, u64 copy_digest, const struct feed_metadata *metadata)
{
	autojson json_t *root = encode_metadata(copy_digest, metadata);
	autofree char *text = json_dumps(root, JSON_INDENT(2));
	struct iovec parts[] = { { text, text ? strlen(text) : 0 }, { "\n", 1 } };

	if (!text)
		return fail_out_of_memory();
	TRY(file_replace(pathf("%s" JSON_SUFFIX, copy_path), parts, ARRAY_SIZE(parts), 0600,
			 DURABILITY_SYNCED));
	return path_remove(pathf("%s" LEGACY_SUFFIX, copy_path));
}
