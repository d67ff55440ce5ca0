/* Reads journal format 1, which has one checksum for all records of a batch. */
#include "live/journal_format.h"

/* `region` holds the records of a batch whose header is valid. */
static bool has_valid_records(struct journal_region region)
{
	const u8 *checksum = region_get_bytes(region) - 2 * sizeof(u64);

	return read_le64(&checksum) == XXH3_64bits(region_get_bytes(region), region.size);
}

/* Both ends of a range are stored, and damage to one of them almost never leaves a prefix. */
static bool has_prefix_key(const struct live_record *record)
{
	struct key key;

	record_get_key(record, &key);
	return key.kind != KEY_NAME && range_is_prefix((enum family)key.kind, key.range);
}

/* Appends the records of `region`. Unless `is_intact`, only those with a self-checking key. */
static int read_records(struct journal_region region, bool is_intact, u64 now_ms, u64 age_ms,
			live_edit_vec *edits)
{
	for (size_t offset = 0; offset < region.size;) {
		const struct live_record *record =
			(const void *)(region_get_bytes(region) + offset);

		if (record_is_valid(record, region.size - offset) && !record->owner_size &&
		    !record->comment_size && (is_intact || has_prefix_key(record))) {
			TRY(vec_push(edits, live_edit_from_record(record, now_ms, age_ms)));
			offset += record_get_size(record);
		} else {
			region.journal->damage.unreadable_size++;
			offset++;
		}
	}
	return 0;
}

static int read_batch(struct journal_region records, const struct batch_header *header,
		      struct timestamp now, live_edit_vec *edits)
{
	struct journal_damage *damage = &records.journal->damage;
	bool is_intact = true;

	if (records.size < header->size) {
		damage->missing_size = header->size - records.size;
		/* Only the first batch is written by rename; a later one may be a torn edit. */
		if (records.offset > FORMAT1_HEADER_SIZE + BATCH_HEADER_SIZE) {
			damage->unreadable_size += records.size;
			return 0;
		}
	} else if (!has_valid_records(records) && !region_correct_bit(records, has_valid_records)) {
		is_intact = false;
		damage->unreadable_size++;
	}
	return read_records(records, is_intact, now.boot_ms,
			    timestamp_get_age_ms(header->written_at, now), edits);
}

int read_format1_batches(struct journal *journal, size_t offset, struct timestamp now,
			 live_edit_vec *edits)
{
	for (bool is_synchronized = true; offset < journal->version.size;) {
		struct journal_region records = { journal, .offset = offset + BATCH_HEADER_SIZE };
		struct batch_header header;

		is_synchronized = read_batch_header(journal, offset, is_synchronized, &header);
		if (!is_synchronized) {
			journal->damage.unreadable_size++;
			offset++;
			continue;
		}
		records.size = min(header.size, journal->version.size - records.offset);
		TRY(read_batch(records, &header, now, edits));
		offset = records.offset + records.size;
	}
	return 0;
}
