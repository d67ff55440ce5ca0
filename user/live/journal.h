/*
 * The journal, the stored form of the live entries: a header, and then batches of records. An edit
 * appends a batch. Compaction replaces the file with one batch of active entries. Format 2 is
 * written, and format 1 is only read.
 */
#pragma once

#include "live/edits.h"
#include "live/timestamp.h"
#include "util/file.h"

#define JOURNAL_FORMAT 2
#define JOURNAL_HEADER_SIZE 72

/* Identifies one state of a journal. Both members are 0 if there is no file. */
struct journal_version {
	u64 id; /* random, and new after each compaction */
	u64 size;
};

struct journal_damage {
	bool has_invalid_header;
	u64 corrected_bit_count;
	u64 unreadable_size; /* in bytes */
	u64 missing_size;    /* the bytes by which the file is truncated */
};

struct journal {
	struct path path;
	struct mapping file;
	struct journal_version version;
	u32 format;
	/* Only a batch past this size can be incomplete without damage: it was never confirmed. */
	u64 committed_size;
	struct timestamp checkpoint; /* of the last write, or zero */

	bool is_torn; /* journal_read() met an unconfirmed, incomplete batch, and ignored it */
	struct journal_damage damage; /* found so far */
};

/* Maps the file `path` and reads its header. A missing file is an empty journal. */
int journal_open(struct journal *journal, const char *path);
/* Reads the header of journal->file. Returns -EPROTO for the format of a later version. */
int journal_parse_header(struct journal *journal);
/*
 * Appends the intact edits from the batch at `offset` on, or from the first if that is 0. They
 * point into journal->file. Damage is no error: it is added to journal->damage.
 */
int journal_read(struct journal *journal, size_t offset, struct timestamp now,
		 live_edit_vec *edits);
/* Sets `entries` to the active entries after the journal and `pending`, which may be nullptr. */
int journal_read_entries(struct journal *journal, struct timestamp now, const byte_vec *pending,
			 live_edit_vec *entries);
bool journal_is_damaged(const struct journal *journal);
/* Gives a notice of what was lost, if the journal is damaged. */
void journal_report_damage(const struct journal *journal);
void journal_close(struct journal *journal);

/* Sets `content` to a new journal with `entries`, and `version` to its version. */
int journal_encode(struct timestamp now, const live_edit_vec *entries, byte_vec *content,
		   struct journal_version *version);
/* Appends a batch atomically and durably to the journal at `version`, and updates that. */
int journal_append(const char *path, struct timestamp now, const byte_vec *records,
		   struct journal_version *version);
/* Records in the header that the time `now` was reached, so that no later clock can undo that. */
int journal_write_checkpoint(const char *path, struct timestamp now,
			     struct journal_version version);
