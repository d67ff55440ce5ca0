/* The framing of the journal, shared by its writer and readers. docs/architecture.md has fields. */
#pragma once

#include <xxhash.h>

#include "live/journal.h"
#include "util/bytes.h"

#define JOURNAL_MAGIC "bloomwall live\n"
#define FORMAT1_HEADER_SIZE 32
/* Both formats have the same size and checksum position. */
#define BATCH_HEADER_SIZE 48
#define RECORD_CHECKSUM_SIZE 4

struct batch_header {
	u64 size; /* of what follows the header */
	struct timestamp written_at;
	u64 records_checksum; /* in format 1; zero in format 2 */
};

/* The seed is the offset in the file, so a record is valid only where it was written. */
static inline u32 compute_record_checksum(const struct live_record *record, u64 offset)
{
	return XXH3_64bits_withSeed(record, record_get_size(record), offset);
}

/* A region of journal->file, for the validators below. */
struct journal_region {
	struct journal *journal;
	size_t offset;
	size_t size;
};

static inline const u8 *region_get_bytes(struct journal_region region)
{
	return (const u8 *)region.journal->file.data + region.offset;
}

/* Returns whether `region` is within the journal, and ends with the checksum of its other bytes. */
bool region_has_checksum(struct journal_region region);
/*
 * Searches `region` for one bit whose inversion satisfies `is_valid`, and leaves it inverted in
 * memory. The file does not change. Returns false if there is none, or if the search is too costly.
 */
bool region_correct_bit(struct journal_region region, bool (*is_valid)(struct journal_region));
/* Returns whether a valid batch header is at `offset`, after a correction if `may_correct`. */
bool read_batch_header(struct journal *journal, size_t offset, bool may_correct,
		       struct batch_header *header);

/* journal_read() for each format. `offset` is that of a batch. */
int read_format1_batches(struct journal *journal, size_t offset, struct timestamp now,
			 live_edit_vec *edits);
int read_format2_batches(struct journal *journal, size_t offset, struct timestamp now,
			 live_edit_vec *edits);
