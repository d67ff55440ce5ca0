/* Reads journal format 2, in which each record has its own checksum. */
#include "live/journal_format.h"

struct scanner {
	struct journal *journal;
	size_t offset;
	struct timestamp now;
	u64 age_ms; /* of the last batch with a valid header */
	live_edit_vec *edits;
};

/* Only the offset of `region` counts, since a correction can change the size of the record. */
static bool has_valid_record(struct journal_region region)
{
	const struct live_record *record = (const void *)region_get_bytes(region);
	size_t available = region.journal->version.size - region.offset;

	return available > RECORD_CHECKSUM_SIZE &&
	       record_is_valid(record, available - RECORD_CHECKSUM_SIZE) &&
	       read_le32(&(const u8 *){ region_get_bytes(region) + record_get_size(record) }) ==
		       compute_record_checksum(record, region.offset);
}

static bool correct_record(struct journal_region region)
{
	size_t available = region.journal->version.size - region.offset;

	if (available < sizeof(struct live_record))
		return false;
	region.size =
		min(record_get_size((const void *)region_get_bytes(region)) + RECORD_CHECKSUM_SIZE,
		    available);
	return region_correct_bit(region, has_valid_record);
}

/* Returns 1 if it has consumed a valid record, 0 if there is none, or -errno. */
static int scan_record(struct scanner *scanner, bool may_correct)
{
	struct journal_region region = { scanner->journal, .offset = scanner->offset };
	const struct live_record *record = (const void *)region_get_bytes(region);

	if (!(may_correct ? correct_record(region) : has_valid_record(region)))
		return 0;
	TRY(vec_push(scanner->edits,
		     live_edit_from_record(record, scanner->now.boot_ms, scanner->age_ms)));
	scanner->offset += record_get_size(record) + RECORD_CHECKSUM_SIZE;
	return 1;
}

/* Consumes a valid batch header, and sets `end` to the end of its batch. */
static bool scan_batch_header(struct scanner *scanner, bool may_correct, size_t *end)
{
	struct batch_header header;

	if (!read_batch_header(scanner->journal, scanner->offset, may_correct, &header))
		return false;
	scanner->age_ms = timestamp_get_age_ms(header.written_at, scanner->now);
	scanner->offset += BATCH_HEADER_SIZE;
	*end = scanner->offset + header.size;
	return true;
}

/* Past damage, it advances byte by byte to the next valid record or header. */
static int scan_committed_batches(struct scanner *scanner, size_t end)
{
	bool is_synchronized = true;
	size_t batch_end;

	while (scanner->offset < end) {
		is_synchronized = TRY(scan_record(scanner, false)) ||
				  scan_batch_header(scanner, is_synchronized, &batch_end) ||
				  (is_synchronized && TRY(scan_record(scanner, true)));
		if (!is_synchronized) {
			scanner->journal->damage.unreadable_size++;
			scanner->offset++;
		}
	}
	return 0;
}

/* An edit is atomic, so a batch whose write may have been interrupted counts only as a whole. */
static int scan_uncommitted_batch(struct scanner *scanner)
{
	size_t edit_count = scanner->edits->count, end = 0;
	bool is_valid = scan_batch_header(scanner, false, &end);

	while (is_valid && scanner->offset < end)
		is_valid = TRY(scan_record(scanner, false));
	if (!is_valid) {
		scanner->edits->count = edit_count;
		scanner->journal->is_torn = true;
	}
	return 0;
}

int read_format2_batches(struct journal *journal, size_t offset, struct timestamp now,
			 live_edit_vec *edits)
{
	struct scanner scanner = { journal, offset, now, .edits = edits };

	if (journal->checkpoint.realtime_ms)
		scanner.age_ms = timestamp_get_age_ms(journal->checkpoint, now);
	TRY(scan_committed_batches(&scanner, min(journal->committed_size, journal->version.size)));
	while (scanner.offset < journal->version.size && !journal->is_torn)
		TRY(scan_uncommitted_batch(&scanner));
	return 0;
}
