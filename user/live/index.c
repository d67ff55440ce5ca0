#include "live/index.h"

#include "policy/live_rules.h"
#include "util/array_file.h"

#define INDEX_MAGIC 0x3258444e49574221 /* "!BWINDX2" */
/* Parsing this much takes about 0.3 ms. */
#define MAX_UNINDEXED_SIZE 65536
/* Each file covers this many times the bytes of the next, so there are few and merges are rare. */
#define LEVEL_RATIO 4
/* Two sets are reserved for the unindexed end of the journal, and for pending edits. */
#define MAX_INDEX_FILES (MAX_LIVE_RULE_SETS - 2)

#define get_file_path(directory, start) pathf("%s/%zu", directory, (size_t)(start))

struct journal_range {
	u64 journal_id;
	u64 start;
	u64 end;
};

typedef VEC(struct journal_range) journal_range_vec;

static struct array_layout get_layout(const journal_range_vec *range,
				      const struct live_rule_set *set,
				      const struct live_details *details)
{
	return (struct array_layout){ INDEX_MAGIC,
				      {
					      ARRAY_DESCRIPTOR(*range),
					      RULE_SET_ARRAYS(set->spared),
					      RULE_SET_ARRAYS(set->allows),
					      RULE_SET_ARRAYS(set->bans),
					      ARRAY_DESCRIPTOR(set->expiry_times),
					      ARRAY_DESCRIPTOR(details->entries),
					      ARRAY_DESCRIPTOR(details->records),
				      } };
}

/* Adds the file that starts at `start` to `index`. Returns its end, or 0 if it is not usable. */
static size_t open_file(struct live_index *index, const char *directory,
			struct journal_version version, size_t start)
{
	__cleanup(mapping_free) struct mapping file = {};
	struct live_rule_set set = {};
	struct live_details details = {};
	journal_range_vec range = {};
	struct array_layout layout = get_layout(&range, &set, &details);

	if (file_map(get_file_path(directory, start), &file) ||
	    !array_file_borrow(&file, &layout) || range.count != 1 ||
	    range.items->journal_id != version.id || range.items->start != start ||
	    range.items->end <= start || range.items->end > version.size)
		return 0;
	index->sets[index->set_count] = set;
	index->details[index->set_count] = details;
	index->files[index->set_count++] = exchange(file, (struct mapping){});
	return range.items->end;
}

/* Sets starts[i] to the start of each file, and starts[index->set_count] to the end of the last. */
static void open_files(struct live_index *index, const char *directory,
		       struct journal_version version, size_t starts[MAX_INDEX_FILES + 1])
{
	size_t start = 0;

	do
		starts[index->set_count] = start;
	while (index->set_count < MAX_INDEX_FILES && start < version.size &&
	       (start = open_file(index, directory, version, start)));
}

static int build_set(struct journal *journal, size_t start, struct timestamp now,
		     struct live_rule_set *set, struct live_details *details)
{
	autovec live_edit_vec edits = {};

	TRY(journal_read(journal, start, now, &edits));
	return live_edits_build_detailed_rule_set(&edits, now.boot_ms, start > 0, set, details);
}

int live_index_open_at(struct live_index *index, const char *directory, struct journal *journal,
		       struct timestamp now)
{
	size_t starts[MAX_INDEX_FILES + 1], file_count;

	index->now = now;
	if (!journal->version.size)
		return 0;
	open_files(index, directory, journal->version, starts);
	file_count = index->set_count++;
	return build_set(journal, starts[file_count], index->now, &index->sets[file_count],
			 &index->details[file_count]);
}

int live_index_add_pending(struct live_index *index, const live_edit_vec *edits)
{
	return live_edits_build_rule_set(edits, index->now.boot_ms, true,
					 &index->sets[index->set_count++]);
}

int live_index_find_entries(const struct live_index *index, const struct key *key,
			    enum live_action action, live_edit_vec *entries)
{
	struct live_rules rules = live_index_get_rules(index);
	struct rule rule = rule_from_key(key);
	const struct live_details *details;
	size_t set_index;
	u64 expires_at = live_rules_find(&rules, action == LIVE_ALLOW, &rule, &set_index);

	entries->count = 0;
	if (!expires_at)
		return 0;
	details = &index->details[set_index];
	for (size_t i =
		     vec_partition_point(detail, &details->entries, detail->origin < rule.origin);
	     i < details->entries.count && details->entries.items[i].origin == rule.origin; i++) {
		const struct live_detail *detail = &details->entries.items[i];
		size_t offset = min((size_t)detail->record_offset, details->records.count);
		const struct live_record *record = (const void *)(details->records.items + offset);

		if (detail->expires_at > rules.now_ms &&
		    record_is_valid(record, details->records.count - offset))
			TRY(vec_push(entries, (struct live_edit){ record, detail->expires_at }));
	}
	return entries->count ? 0 : vec_push(entries, (struct live_edit){ nullptr, expires_at });
}

struct live_rules live_index_get_rules(const struct live_index *index)
{
	return (struct live_rules){ index->sets, index->set_count, index->now.boot_ms };
}

void live_index_close(struct live_index *index)
{
	while (index->set_count) {
		live_rule_set_free(&index->sets[--index->set_count]);
		live_details_free(&index->details[index->set_count]);
		mapping_free(&index->files[index->set_count]);
	}
}

static int write_file(const char *directory, struct journal *journal, size_t start)
{
	__cleanup(live_rule_set_free) struct live_rule_set set = {};
	__cleanup(live_details_free) struct live_details details = {};
	struct journal_range range = { journal->version.id, start, journal->version.size };
	journal_range_vec ranges = { &range, 1, 0 };
	struct array_layout layout = get_layout(&ranges, &set, &details);
	autoclose int fd = -1;
	int err;

	TRY(build_set(journal, start, get_timestamp(), &set, &details));
	TRY(directory_create(directory));
	fd = TRY(temp_file_create(directory));
	err = array_file_write(fd, &layout);
	if (err)
		return fail(err, "cannot write in %s: %m", directory);
	unlink(get_file_path(directory, start));
	return file_link(fd, get_file_path(directory, start));
}

int live_index_update(const char *directory, const char *journal_path)
{
	__cleanup(journal_close) struct journal journal = {};
	__cleanup(live_index_close) struct live_index index = {};
	size_t starts[MAX_INDEX_FILES + 1], level, size;

	TRY(journal_open(&journal, journal_path));
	size = journal.version.size;
	if (size <= MAX_UNINDEXED_SIZE)
		return 0;
	open_files(&index, directory, journal.version, starts);
	level = index.set_count;
	if (size - starts[level] <= MAX_UNINDEXED_SIZE)
		return 0;
	while (level && (level == MAX_INDEX_FILES ||
			 starts[level] - starts[level - 1] < LEVEL_RATIO * (size - starts[level])))
		level--;
	TRY(write_file(directory, &journal, starts[level]));
	while (++level < index.set_count)
		unlink(get_file_path(directory, starts[level]));
	return 0;
}
