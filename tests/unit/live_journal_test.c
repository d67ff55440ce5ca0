/* Tests the journal file: replay, expiry, compaction, torn writes and corruption. */
#include "live/journal.h"

#include "list/key.h"

#include "file_helpers.h"
#include "journal_helpers.h"

#define MINUTE_MS 60000ULL

static struct path path;
static const struct timestamp start_time = { .boot_id = 1,
					     .boot_ms = 5 * MINUTE_MS,
					     .realtime_ms = 999 * MINUTE_MS };

static struct journal_version read_version(void)
{
	__cleanup(journal_close) struct journal journal = {};

	assert_success(journal_open(&journal, path.text));
	return journal.version;
}

static struct journal_version append_edits(enum live_action action, const char *text, u64 ttl_ms,
					   u32 record_count)
{
	autovec byte_vec records = {};
	struct journal_version version = read_version();
	struct key key;

	assert_success(key_parse(text, strlen(text), &key));
	while (record_count--)
		assert_success(record_append(&records, action, &key, ttl_ms, nullptr));
	assert_success(journal_append(path.text, start_time, &records, &version));
	return version;
}

static int create_journal(void **state)
{
	TRY(create_test_directory(state));
	path_format(&path, "%s/live", test_directory.text);
	return write_journal(path.text, start_time, &(live_edit_vec){},
			     &(struct journal_version){});
}

/* `expected` lists the entries that are active at `now`, each with its remaining minutes. */
static void assert_entries(struct timestamp now, const char *expected)
{
	__cleanup(journal_close) struct journal journal = {};
	autovec live_edit_vec entries = {};
	char text[500] = "", *end = text;
	struct key key;

	assert_success(journal_open(&journal, path.text));
	assert_success(journal_read_entries(&journal, now, nullptr, &entries));
	vec_for_each(entry, &entries) {
		record_get_key(entry->record, &key);
		end += sprintf(end, "%c%s", "+!"[entry->record->action], key_to_text(&key));
		if (entry->expires_at != NO_EXPIRY)
			end += sprintf(end, "=%llu", (entry->expires_at - now.boot_ms) / MINUTE_MS);
		end = stpcpy(end, " ");
	}
	assert_string_equal(text, expected);
}

static void last_edit_of_a_key_takes_effect(void **)
{
	append_edits(LIVE_BAN, "*.b.example", 0, 1);
	append_edits(LIVE_BAN, "b.example", 0, 1);
	append_edits(LIVE_BAN, "2001:db8::/32", 0, 1);
	append_edits(LIVE_ALLOW, "2001:db8::/32", 0, 1);
	append_edits(LIVE_BAN, "192.0.2.1-192.0.2.9", 0, 1);
	append_edits(LIVE_BAN, "192.0.2.1-192.0.2.9", 3 * MINUTE_MS, 2);
	append_edits(LIVE_UNBAN, "2001:db8::/32", 0, 1);
	append_edits(LIVE_DELETE, "b.example", 0, 1);
	assert_entries(start_time, "+192.0.2.1-192.0.2.9=3 !2001:db8::/32 +*.b.example ");
}

static void entries_age_by_boot_time_or_across_boots_by_real_time(void **)
{
	append_edits(LIVE_BAN, "192.0.2.1", 10 * MINUTE_MS, 1);
	assert_entries((struct timestamp){ 1, 7 * MINUTE_MS, 5000 * MINUTE_MS }, "+192.0.2.1=8 ");
	assert_entries((struct timestamp){ 2, MINUTE_MS, 1003 * MINUTE_MS }, "+192.0.2.1=6 ");
	assert_entries((struct timestamp){ 2, MINUTE_MS, 1009 * MINUTE_MS }, "");
	assert_entries((struct timestamp){ 2, MINUTE_MS, 0 }, "+192.0.2.1=9 ");
}

static void checkpoint_outranks_a_clock_that_is_behind(void **)
{
	const struct timestamp checkpoint = { 1, 11 * MINUTE_MS, 1005 * MINUTE_MS };

	append_edits(LIVE_BAN, "192.0.2.1", 5 * MINUTE_MS, 1);
	append_edits(LIVE_BAN, "192.0.2.2", 10 * MINUTE_MS, 1);
	assert_success(journal_write_checkpoint(path.text, checkpoint, read_version()));
	assert_entries((struct timestamp){ 2, MINUTE_MS, 0 }, "+192.0.2.2=3 ");
	assert_entries((struct timestamp){ 2, MINUTE_MS, 1000 * MINUTE_MS }, "+192.0.2.2=3 ");
}

static void rewrite_preserves_the_remaining_ttl(void **)
{
	const struct timestamp later = { 2, MINUTE_MS, 1003 * MINUTE_MS };
	__cleanup(journal_close) struct journal journal = {};
	autovec live_edit_vec entries = {};
	struct journal_version written, read;

	append_edits(LIVE_BAN, "192.0.2.1", 10 * MINUTE_MS, 100);
	assert_success(journal_open(&journal, path.text));
	assert_success(journal_read_entries(&journal, later, nullptr, &entries));
	assert_success(write_journal(path.text, later, &entries, &written));
	read = read_version();
	assert_memory_equal(&written, &read, sizeof(read));
	assert_true(read.id != journal.version.id && read.size < 200);
	assert_entries((struct timestamp){ 2, 2 * MINUTE_MS, 0 }, "+192.0.2.1=5 ");
}

static void torn_batch_is_ignored(void **)
{
	struct journal_version committed = append_edits(LIVE_BAN, "192.0.2.1", 0, 1);
	u64 first_batch_end = committed.size;
	u64 second_batch_end = append_edits(LIVE_BAN, "192.0.2.2", 0, 30).size;

	assert_success(journal_write_checkpoint(path.text, start_time, committed));
	for (u64 size = second_batch_end - 1; size >= first_batch_end; size--) {
		assert_success(truncate(path.text, size));
		assert_entries(start_time, "+192.0.2.1 ");
		if (size % 512 == 0 || size == first_batch_end) {
			assert_success(truncate(path.text, second_batch_end));
			assert_entries(start_time, "+192.0.2.1 ");
		}
	}
}

#define EDIT_COUNT 5

static void write_sample_journal(byte_vec *content)
{
	append_edits(LIVE_BAN, "192.0.2.1", 0, 2);
	append_edits(LIVE_ALLOW, "2001:db8::/32", 3 * MINUTE_MS, 1);
	append_edits(LIVE_BAN, "b.example", 0, 1);
	append_edits(LIVE_DELETE, "192.0.2.1", 0, 1);
	read_file(path.text, content);
}

/* Asserts that damage is detected, and returns the number of edits that were recovered. */
static size_t count_recovered_edits(const byte_vec *content, size_t size)
{
	__cleanup(journal_close) struct journal journal = {};
	autovec live_edit_vec edits = {};

	write_file(path.text, content->items, size);
	assert_success(journal_open(&journal, path.text));
	assert_success(journal_read(&journal, 0, start_time, &edits));
	assert_true(journal_is_damaged(&journal));
	assert_true(edits.count == EDIT_COUNT || journal.damage.unreadable_size ||
		    journal.damage.missing_size);
	return edits.count;
}

static void any_flipped_bit_is_corrected(void **)
{
	autovec byte_vec content = {};

	write_sample_journal(&content);
	for (size_t bit = 0; bit < content.count * 8; bit++) {
		content.items[bit / 8] ^= 1 << bit % 8;
		assert_int_equal(count_recovered_edits(&content, content.count), EDIT_COUNT);
		assert_entries(start_time, "!2001:db8::/32=3 +b.example ");
		content.items[bit / 8] ^= 1 << bit % 8;
	}
}

static void any_damaged_byte_loses_at_most_one_record(void **)
{
	autovec byte_vec content = {};

	write_sample_journal(&content);
	vec_for_each(byte, &content) {
		*byte = ~*byte;
		assert_in_range(count_recovered_edits(&content, content.count), EDIT_COUNT - 1,
				EDIT_COUNT);
		*byte = ~*byte;
	}
}

static void truncation_at_any_size_is_detected(void **)
{
	size_t previous_count = 0;
	autovec byte_vec content = {};

	write_sample_journal(&content);
	for (size_t size = 0; size < content.count; size++) {
		size_t count = count_recovered_edits(&content, size);

		assert_in_range(count, previous_count, previous_count + 1);
		previous_count = count;
	}
	assert_int_equal(previous_count, EDIT_COUNT - 1);
}

static void later_format_is_rejected(void **)
{
	static const char content[200] = "bloomwall live\n\0\3";
	__cleanup(journal_close) struct journal journal = {};

	write_file(path.text, content, sizeof(content));
	assert_int_equal(journal_open(&journal, path.text), -EPROTO);
}

#define JOURNAL_TEST(function) \
	cmocka_unit_test_setup_teardown(function, create_journal, remove_test_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(last_edit_of_a_key_takes_effect),
		JOURNAL_TEST(entries_age_by_boot_time_or_across_boots_by_real_time),
		JOURNAL_TEST(rewrite_preserves_the_remaining_ttl),
		JOURNAL_TEST(torn_batch_is_ignored),
		JOURNAL_TEST(checkpoint_outranks_a_clock_that_is_behind),
		JOURNAL_TEST(any_flipped_bit_is_corrected),
		JOURNAL_TEST(any_damaged_byte_loses_at_most_one_record),
		JOURNAL_TEST(truncation_at_any_size_is_detected),
		JOURNAL_TEST(later_format_is_rejected),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
