/*
 * The files that hold an instance's journal.
 *
 *	stored		in /var/lib; it lasts across reboots
 *	unstored	in /run; it replaces the stored one while that cannot be written
 *	mirror		in /run; an optional copy of what the kernel enforces, to repair damage
 *
 * The paths are valid to the end of the enclosing block. The functions need the instance lock.
 */
#pragma once

#include "live/journal.h"

#define JOURNAL_DIRECTORY LIB_ROOT "/live"
#define get_stored_journal_path(name) pathf(JOURNAL_DIRECTORY "/%s", name)
/* It is outside the instance's directory, so that it outlasts a detach. */
#define get_unstored_journal_path(name) pathf(RUN_ROOT "/%s.journal", name)
#define get_journal_mirror_path(name) pathf(RUN_ROOT "/%s/live-mirror", name)

#define has_unstored_journal(name) (!access(get_unstored_journal_path(name), F_OK))
/* The authoritative journal. */
#define get_journal_path(name)                                          \
	(has_unstored_journal(name) ? get_unstored_journal_path(name) : \
				      get_stored_journal_path(name))
/* While a compaction is under way, this is the journal that the installed table reflects. */
#define get_previous_journal_path(journal_path) pathf("%s.previous", journal_path)

struct journal_files {
	const char *name; /* of the instance */
	bool may_defer;	  /* if the stored journal cannot be written, write the unstored one */
	struct error_text cause; /* why the stored journal could not be written */
};

/* Replaces the journal with `content`. If `is_damaged`, the old file stays under another name. */
int journal_files_replace(struct journal_files *files, struct iovec content, bool is_damaged);
/* Like journal_append(). */
int journal_files_append(struct journal_files *files, struct timestamp now, const byte_vec *records,
			 struct journal_version *version);
/* Stores the unstored journal, if there is one. A failure only sets files->cause. */
void journal_files_flush(struct journal_files *files);

/* Brings the mirror up to date with the journal, or else removes it. Returns whether it exists. */
bool journal_files_update_mirror(const struct journal_files *files);
/*
 * Restores the journal from the mirror if it is a damaged copy of the version `enforced`. Apart
 * from the header, only the last `compared_size` bytes are compared.
 */
int journal_files_repair(const struct journal_files *files, struct journal_version enforced,
			 size_t compared_size);
