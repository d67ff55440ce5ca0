#include "live/journal_format.h"

#include <sys/mman.h>

/* The search is quadratic: this size takes about 0.1 s. */
#define MAX_CORRECTABLE_SIZE 16384
/* With more damage than this, single bits are not the cause. */
#define MAX_UNREADABLE_SIZE 4096

static bool is_within_journal(struct journal_region region)
{
	return region.offset + region.size <= region.journal->version.size;
}

bool region_has_checksum(struct journal_region region)
{
	size_t checked_size = region.size - sizeof(u64);

	return is_within_journal(region) &&
	       read_le64(&(const u8 *){ region_get_bytes(region) + checked_size }) ==
		       XXH3_64bits(region_get_bytes(region), checked_size);
}

bool region_correct_bit(struct journal_region region, bool (*is_valid)(struct journal_region))
{
	struct journal *journal = region.journal;
	u8 *bytes;

	/* The mapping is private, so a write copies the page. */
	if (!is_within_journal(region) || region.size > MAX_CORRECTABLE_SIZE ||
	    journal->damage.unreadable_size > MAX_UNREADABLE_SIZE ||
	    mprotect(journal->file.data, journal->file.size, PROT_READ | PROT_WRITE))
		return false;
	bytes = (u8 *)journal->file.data + region.offset;
	for (size_t bit = 0; bit < region.size * 8; bit++) {
		bytes[bit / 8] ^= 1 << bit % 8;
		if (is_valid(region)) {
			journal->damage.corrected_bit_count++;
			return true;
		}
		bytes[bit / 8] ^= 1 << bit % 8;
	}
	return false;
}

bool read_batch_header(struct journal *journal, size_t offset, bool may_correct,
		       struct batch_header *header)
{
	struct journal_region region = { journal, offset, BATCH_HEADER_SIZE };
	const u8 *cursor;

	if (!region_has_checksum(region) &&
	    !(may_correct && region_correct_bit(region, region_has_checksum)))
		return false;
	cursor = region_get_bytes(region);
	/* The limit keeps sums of sizes and offsets from overflowing. */
	header->size = read_le64(&cursor) & INT64_MAX;
	header->written_at = read_timestamp(&cursor);
	header->records_checksum = read_le64(&cursor);
	return true;
}
