/* A journal is either rejected, or yields a live table and a rule set with each of its entries. */
#include <assert.h>
#include <sys/mman.h>

#include "live/journal.h"
#include "policy/live_rules.h"

#include "../unit/live_table_lookup.h"

static const struct timestamp now = { 1, 1000, 1000 };

static void check_entry(const struct live_table *table, const struct live_edit *entry)
{
	u32 role = entry->record->action == LIVE_BAN ? LIVE_ROLE_BAN : LIVE_ROLE_ALLOW, length;
	struct exclusions exclusions;
	struct range_iterator prefixes;
	struct key key = {};

	record_get_key(entry->record, &key);
	assert(*key_to_text(&key));
	if (key.kind == KEY_NAME) {
		assert(!(key.scope & SCOPE_SELF) ||
		       find_live_roles(table, &key, now.boot_ms) & role);
		return;
	}
	record_get_exclusions(entry->record, &exclusions);
	prefixes = range_iterate(key.range, &exclusions);
	while (range_iterator_next_prefix(&prefixes, (enum family)key.kind, &key.range.first,
					  &length))
		assert(find_live_roles(table, &key, now.boot_ms) & role);
}

static void check_table(const live_edit_vec *edits)
{
	struct live_table table = {};
	struct live_header header;
	u32 chunk_count;

	if (live_table_plan(edits, &header, &chunk_count))
		return;
	table.chunks = bulk_alloc(chunk_count * sizeof(union live_chunk));
	if (!live_table_fill(&table, &header, edits))
		vec_for_each(entry, edits)
			if (live_edit_is_enforced(edits, entry))
				check_entry(&table, entry);
	bulk_free(table.chunks);
}

static int check_edits(live_edit_vec *edits)
{
	__cleanup(live_rule_set_free) struct live_rule_set set = {};
	struct live_rules live = { &set, 1, now.boot_ms };
	struct key key = {};
	u64 rule_count = 0;

	TRY(live_edits_build_rule_set(edits, now.boot_ms, true, &set));
	TRY(live_edits_replay(edits, now.boot_ms));
	vec_for_each(entry, edits) {
		rule_count += live_edit_is_enforced(edits, entry);
		record_get_key(entry->record, &key);
		assert(live_rules_has_key(&live, &key));
	}
	assert(live_rules_count(&live) == rule_count);
	check_table(edits);
	return 0;
}

/* The reader corrects bits in place, so it gets a private mapping, as of a file. */
static int check_journal(const u8 *data, size_t size)
{
	__cleanup(journal_close) struct journal journal = {};
	autovec live_edit_vec edits = {};

	if (size) {
		journal.file.data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		assert(journal.file.data != MAP_FAILED);
		memcpy(journal.file.data, data, journal.file.size = size);
	}
	TRY(journal_parse_header(&journal));
	TRY(journal_read(&journal, 0, now, &edits));
	return check_edits(&edits);
}

/* The input is also parsed as raw records, because mutations rarely pass the file's checksums. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	autovec live_edit_vec edits = {};

	check_journal(data, size);
	/* After an invalid record, `edits` has the valid ones that precede it. */
	live_edits_parse(&edits, data, size, now.boot_ms, 0);
	check_edits(&edits);
	return 0;
}
