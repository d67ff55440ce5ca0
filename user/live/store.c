#include "live/store.h"

#include <signal.h>
#include <stdio.h>

#include "live/expiry.h"
#include "live/prefilter.h"
#include "live/reader.h"

/* Lets a journal with few entries take a thousand edits before it is compacted. */
#define JOURNAL_SLACK 65536
/* A quick check compares this much of the end of the journal with the mirror. */
#define QUICK_CHECK_SIZE 262144
/* Fewer entries fit in the smallest table, so an edit does not wait for a rebuild to free them. */
#define MIN_EXPIRED_COUNT_FOR_EDIT 256

/* A failure only slows queries down, and the edit has already taken effect. */
static void update_mirror_and_index(const struct live_store *store)
{
	const char *name = store->files.name;

	if (live_index_update(get_live_index_directory(name),
			      journal_files_update_mirror(&store->files) ?
				      get_journal_mirror_path(name) :
				      get_journal_path(name)))
		report_notice("queries of the live entries will be slow: %s", error_get_text());
}

/* Returns nullptr if there is no table of this layout. */
static struct live_header *get_header(const struct live_store *store)
{
	return store->map.chunks && store->map.chunks->header.layout == LIVE_LAYOUT ?
		       &store->map.chunks->header :
		       nullptr;
}

static struct journal_version get_enforced_version(const struct live_header *header)
{
	return (struct journal_version){ header->journal_id, live_header_get_journal_size(header) };
}

static int repair_journal(const struct live_store *store, size_t compared_size)
{
	const struct live_header *header = get_header(store);

	if (!header)
		return 0;
	return journal_files_repair(&store->files, get_enforced_version(header), compared_size);
}

static int build_table(const live_edit_vec *entries, struct live_map *map)
{
	int err;

	do {
		struct live_header header;
		u32 chunk_count;

		live_map_close(map);
		TRY(live_table_plan(entries, &header, &chunk_count));
		TRY(live_map_create(chunk_count, map));
		err = live_table_fill(&(struct live_table){ .chunks = map->chunks }, &header,
				      entries);
	} while (err == -ESTALE);
	return err;
}

/* The control map is widened before the switch and narrowed after it, so no entry is missed. */
static int install_table(struct live_store *store, struct live_map *map,
			 const live_edit_vec *entries, struct journal_version version)
{
	struct live_table table = { .chunks = map->chunks };
	struct live_header *header = &map->chunks->header;
	volatile struct control *control = store->control;

	header->journal_id = version.id;
	header->journal_sizes[0] = header->journal_sizes[1] = version.size;
	header->boot_epoch_ms = timestamp_get_boot_epoch_ms(store->now);
	expiry_schedule_scan(header, entries);
	header->is_dirty = true;
	control->live_key_types |= live_table_get_key_types(&table);
	live_prefilter_add(&control->live_prefilter, entries);
	TRY(live_map_install(store->outer_fd, map));
	control->live_key_types = live_table_get_key_types(&table);
	live_prefilter_rebuild(&control->live_prefilter, entries);
	__atomic_store_n(&header->is_dirty, false, __ATOMIC_SEQ_CST);

	live_store_close(store);
	store->map = exchange(*map, (struct live_map){});
	store->table = table;
	return 0;
}

static int rewrite_journal(struct live_store *store, const struct journal *journal,
			   const live_edit_vec *entries, struct journal_version *version)
{
	autovec byte_vec content = {};

	TRY(journal_encode(store->now, entries, &content, version));
	return journal_files_replace(&store->files, (struct iovec){ content.items, content.count },
				     journal_is_damaged(journal));
}

/* Keeps the old journal under a second name, for readers meanwhile and to undo a failure. */
static int compact_journal(struct live_store *store, const struct journal *journal,
			   struct live_map *map, const live_edit_vec *entries)
{
	const char *path = journal->path.text, *previous_path = get_previous_journal_path(path);
	struct journal_version version;
	bool has_previous;
	int err;

	unlink(previous_path);
	has_previous = !link(path, previous_path);
	err = rewrite_journal(store, journal, entries, &version);
	if (!err && map->chunks)
		err = install_table(store, map, entries, version);
	if (err && !streq(path, get_journal_path(store->files.name)))
		unlink(get_unstored_journal_path(store->files.name));
	if (err && has_previous)
		rename(previous_path, path);
	else if (err && !journal->version.id)
		unlink(path);
	unlink(previous_path);
	return err;
}

static u64 get_journal_limit(const live_edit_vec *entries)
{
	u64 size = 0;

	vec_for_each(entry, entries)
		size += record_get_size(entry->record);
	return JOURNAL_SLACK + 2 * size;
}

enum compaction {
	COMPACT_IF_NECESSARY, /* if nothing can be appended to the journal as it is */
	COMPACT_ALWAYS,
};

/* Without `pending`, a compaction may fail, so that entries return even on a full disk. */
static int replace_table(struct live_store *store, const byte_vec *pending,
			 enum compaction compaction)
{
	__cleanup(journal_close) struct journal journal = {};
	__cleanup(live_map_close) struct live_map map = {};
	autovec live_edit_vec entries = {};
	const struct live_header *header = get_header(store);
	bool is_appendable;

	TRY(repair_journal(store, SIZE_MAX));
	TRY(journal_open(&journal, get_journal_path(store->files.name)));
	/* Format 1 does not state its size, but a table that was built from it does. */
	if (header && header->journal_id == journal.version.id)
		journal.committed_size =
			max(journal.committed_size, live_header_get_journal_size(header));
	TRY(journal_read_entries(&journal, store->now, pending, &entries));
	journal_report_damage(&journal);
	if (!store->control)
		return compact_journal(store, &journal, &map, &entries);
	TRY(build_table(&entries, &map));
	map.chunks->header.journal_limit = get_journal_limit(&entries);
	if (pending)
		return compact_journal(store, &journal, &map, &entries);

	is_appendable = journal.format == JOURNAL_FORMAT && !journal.is_torn &&
			!journal_is_damaged(&journal);
	if (journal.version.id &&
	    (compaction == COMPACT_ALWAYS || !is_appendable ||
	     journal.version.size >= map.chunks->header.journal_limit) &&
	    !compact_journal(store, &journal, &map, &entries))
		return 0;
	/* A limit of 0 makes the next edit compact the journal. */
	if (!is_appendable)
		map.chunks->header.journal_limit = 0;
	return install_table(store, &map, &entries, journal.version);
}

static int rebuild_table(struct live_store *store, const byte_vec *pending,
			 enum compaction compaction)
{
	TRY(replace_table(store, pending, compaction));
	if (store->control) {
		path_remove(get_live_index_directory(store->files.name));
		unlink(get_journal_mirror_path(store->files.name));
		update_mirror_and_index(store);
	}
	return 0;
}

/* Returns 1 if the table must be rebuilt to reflect the journal, 0, or -errno. */
static int check_table(struct live_store *store)
{
	__cleanup(journal_close) struct journal journal = {};
	const struct live_header *header = get_header(store);

	TRY(journal_open(&journal, get_journal_path(store->files.name)));
	store->now = timestamp_correct(store->now, journal.checkpoint);
	if (!header)
		return store->map.chunks || journal.version.id;
	if (header->journal_id && !journal.version.id)
		report_notice("%s is missing, so its live entries are lost", journal.path.text);
	return header->journal_id != journal.version.id ||
	       live_header_get_journal_size(header) != journal.version.size || header->is_dirty ||
	       (header->journal_limit &&
		(journal.format != JOURNAL_FORMAT || journal_is_damaged(&journal))) ||
	       expiry_has_clock_advanced(header, store->now);
}

int live_store_open_index(struct live_store *store, struct live_index *index)
{
	__cleanup(journal_close) struct journal journal = {};
	const char *name = store->files.name;

	TRY(store->control ? journal_open_enforced(&journal, name, store->outer_fd) :
			     journal_open(&journal, get_journal_path(name)));
	return live_index_open_at(index, get_live_index_directory(name), &journal, store->now);
}

static int reclaim_expired_entries(struct live_store *store, enum live_check check)
{
	__cleanup(live_index_close) struct live_index index = {};
	struct live_rules rules;

	TRY(live_store_open_index(store, &index));
	rules = live_index_get_rules(&index);
	if (!expiry_scan(get_header(store), &rules,
			 check == LIVE_CHECK_QUICK ? MIN_EXPIRED_COUNT_FOR_EDIT : 1))
		return 0;
	live_index_close(&index);
	return rebuild_table(store, nullptr, COMPACT_ALWAYS);
}

int live_store_open(struct live_store *store, enum live_check check)
{
	const struct live_header *header;
	bool is_scan_due;

	store->now = get_timestamp();
	if (store->control)
		TRY(live_map_open(store->outer_fd, &store->map));
	store->table.chunks = store->map.chunks;
	TRY(repair_journal(store, check == LIVE_CHECK_QUICK ? QUICK_CHECK_SIZE : SIZE_MAX));
	journal_files_flush(&store->files);
	if (TRY(check_table(store)) && store->control)
		TRY(rebuild_table(store, nullptr, COMPACT_IF_NECESSARY));
	else if (check == LIVE_CHECK_FULL && store->map.chunks)
		update_mirror_and_index(store);

	header = get_header(store);
	if (!header || header->next_scan_ms == NO_EXPIRY)
		return 0;
	/* Neither of these is needed for the change itself, and the next scan repeats both. */
	is_scan_due = expiry_is_scan_due(header, store->now);
	if (header->journal_limit && (is_scan_due || check == LIVE_CHECK_FULL))
		journal_write_checkpoint(get_journal_path(store->files.name), store->now,
					 get_enforced_version(header));
	if (is_scan_due && reclaim_expired_entries(store, check))
		report_notice("cannot free the expired live entries: %s", error_get_text());
	return 0;
}

/* Returns -ESTALE, with no message, if the edit needs a new table or a compaction. */
static int edit_in_place(struct live_store *store, const struct live_batch *batch)
{
	struct live_header *header = &store->map.chunks->header;
	struct journal_version version = get_enforced_version(header);
	volatile struct control *control = store->control;
	autovec live_edit_vec replaced = {};

	if (version.size >= header->journal_limit)
		return -ESTALE;
	TRY(live_edits_parse(&replaced, batch->replaced_records.items,
			     batch->replaced_records.count, store->now.boot_ms, 0));
	__atomic_store_n(&header->is_dirty, true, __ATOMIC_SEQ_CST);
	TRY(live_table_stage(&store->table, &batch->edits));
	TRY(live_table_stage_replaced(&store->table, &replaced, &batch->rules));
	TRY(journal_files_append(&store->files, store->now, &batch->records, &version));

	header->journal_sizes[!header->active_index] = version.size;
	if (header->next_scan_ms == NO_EXPIRY)
		header->boot_epoch_ms = timestamp_get_boot_epoch_ms(store->now);
	expiry_schedule_scan(header, &batch->edits);
	control->live_key_types |= live_table_get_key_types(&store->table);
	live_prefilter_add(&control->live_prefilter, &batch->edits);
	live_table_commit(&store->table);
	control->live_key_types = live_table_get_key_types(&store->table);
	__atomic_store_n(&header->is_dirty, false, __ATOMIC_SEQ_CST);

	/* The edit has taken effect even if the table cannot be shrunk now. */
	store->files.may_defer = false;
	if (!live_table_is_sparse(&store->table) || rebuild_table(store, nullptr, COMPACT_ALWAYS))
		update_mirror_and_index(store);
	return 0;
}

int live_store_apply(struct live_store *store, const struct live_batch *batch)
{
	struct journal_files *files = &store->files;
	sigset_t all_signals, previous_mask;
	int err;

	/* The way out of a lock-out must not depend on the disk. */
	files->may_defer = batch->action != LIVE_BAN;
	if (!files->may_defer && has_unstored_journal(files->name))
		return fail(-EIO, "%s", files->cause.text);
	/* Only SIGKILL can then leave an edit for the next command to complete. */
	sigfillset(&all_signals);
	pthread_sigmask(SIG_BLOCK, &all_signals, &previous_mask);
	err = store->map.chunks ? edit_in_place(store, batch) : -ESTALE;
	if (err == -ESTALE)
		err = rebuild_table(store, &batch->records, COMPACT_ALWAYS);
	pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
	if (!err && has_unstored_journal(files->name))
		report_notice("the change is in effect but was not stored, so a reboot undoes it "
			      "unless a later change can store it: %s",
			      files->cause.text);
	return err;
}

void live_store_close(struct live_store *store)
{
	live_map_close(&store->map);
	vec_free(&store->table.staged);
	store->table.chunks = nullptr;
}
