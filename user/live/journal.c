#include "live/journal_format.h"

static size_t get_header_size(u64 format)
{
	return format == 1 ? FORMAT1_HEADER_SIZE : JOURNAL_HEADER_SIZE;
}

static bool has_first_batch(struct journal *journal, u32 format)
{
	return region_has_checksum(
		(struct journal_region){ journal, get_header_size(format), BATCH_HEADER_SIZE });
}

/* Without a valid checksum, the position of the first batch outranks the format field. */
static int detect_format(struct journal *journal, bool has_magic, u64 stated_format)
{
	if (has_first_batch(journal, JOURNAL_FORMAT))
		return JOURNAL_FORMAT;
	if (has_first_batch(journal, 1) || (has_magic && stated_format == 1))
		return 1;
	if (!has_magic || stated_format <= JOURNAL_FORMAT || stated_format > UINT8_MAX)
		return JOURNAL_FORMAT;
	return fail(-EPROTO, "%s has format %llu, and this bloomwall reads format %d; upgrade it",
		    journal->path.text, stated_format, JOURNAL_FORMAT);
}

int journal_parse_header(struct journal *journal)
{
	struct journal_region region = { journal, 0, JOURNAL_HEADER_SIZE };
	u8 header[JOURNAL_HEADER_SIZE] = {};
	const u8 *cursor = header + sizeof(JOURNAL_MAGIC);
	bool has_magic, has_checksum;
	u64 format;

	journal->version.size = journal->file.size;
	has_checksum =
		region_has_checksum(region) ||
		(!has_first_batch(journal, 1) && region_correct_bit(region, region_has_checksum));
	if (journal->file.size)
		memcpy(header, journal->file.data, min(journal->file.size, sizeof(header)));
	has_magic = !memcmp(header, JOURNAL_MAGIC, sizeof(JOURNAL_MAGIC));
	format = read_le64(&cursor);
	journal->version.id = read_le64(&cursor) | 1;
	if (has_checksum && format == JOURNAL_FORMAT) {
		journal->format = JOURNAL_FORMAT;
		journal->committed_size = read_le64(&cursor);
		journal->checkpoint = read_timestamp(&cursor);
	} else {
		journal->format = TRY(detect_format(journal, has_magic, format));
		journal->damage.has_invalid_header =
			!has_magic || format != 1 || journal->format != 1;
		journal->committed_size = max(journal->file.size,
					      get_header_size(journal->format) + BATCH_HEADER_SIZE);
	}
	return 0;
}

int journal_open(struct journal *journal, const char *path)
{
	int err;

	journal_close(journal);
	path_format(&journal->path, "%s", path);
	err = file_map(path, &journal->file);
	if (err)
		return err == -ENOENT ? 0 : err;
	return journal_parse_header(journal);
}

int journal_read(struct journal *journal, size_t offset, struct timestamp now, live_edit_vec *edits)
{
	journal->is_torn = false;
	if (journal->committed_size > journal->version.size)
		journal->damage.missing_size = journal->committed_size - journal->version.size;
	offset = max(offset, get_header_size(journal->format));
	now = timestamp_correct(now, journal->checkpoint);
	return journal->format == 1 ? read_format1_batches(journal, offset, now, edits) :
				      read_format2_batches(journal, offset, now, edits);
}

int journal_read_entries(struct journal *journal, struct timestamp now, const byte_vec *pending,
			 live_edit_vec *entries)
{
	TRY(journal_read(journal, 0, now, entries));
	if (pending)
		TRY(live_edits_parse(entries, pending->items, pending->count, now.boot_ms, 0));
	return live_edits_replay(entries, now.boot_ms);
}

bool journal_is_damaged(const struct journal *journal)
{
	const struct journal_damage *damage = &journal->damage;

	return damage->has_invalid_header || damage->corrected_bit_count ||
	       damage->unreadable_size || damage->missing_size;
}

void journal_report_damage(const struct journal *journal)
{
	const struct journal_damage *damage = &journal->damage;

	if (damage->unreadable_size || damage->missing_size)
		report_notice(
			"%s is damaged: %llu bytes are unreadable and %llu are truncated; the "
			"bans, allows and deletions in them are lost, so review `bloomwall "
			"bans`",
			journal->path.text, damage->unreadable_size, damage->missing_size);
	else if (journal_is_damaged(journal))
		report_notice("%s is damaged in %s; every record in it was recovered",
			      journal->path.text,
			      damage->has_invalid_header ? "its header" : "single bits");
}

void journal_close(struct journal *journal)
{
	mapping_free(&journal->file);
	*journal = (struct journal){};
}
