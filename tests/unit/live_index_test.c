/* Tests lookups through the journal's index files against the model and a replay of the journal. */
#include "live/index.h"

#include "util/array_file.h"

#include "file_helpers.h"
#include "journal_helpers.h"
#include "lookup_assertions.h"

#define JOURNAL_PATH get_test_path("journal")
#define INDEX_DIRECTORY get_test_path("index")

/* Each batch is this old, so that no result depends on the duration of a test. */
#define BATCH_AGE_MS 60000
/* The header of an index file, and then the journal ID, start and end of the range it covers. */
#define INDEX_METADATA_SIZE ((1 + MAX_FILE_ARRAYS + 3) * sizeof(u64))
#define MAX_UNINDEXED_SIZE 65536

struct index_fixture {
	struct fixture model;
	struct journal_version version;
};

static void index_fixture_free(struct index_fixture *fixture)
{
	fixture_free(&fixture->model);
}

static void create_journal(struct index_fixture *fixture)
{
	fixture_generate_policy(&fixture->model, 10);
	assert_success(write_journal(JOURNAL_PATH, get_timestamp(), &(live_edit_vec){},
				     &fixture->version));
}

/* Appends about `size` bytes of edits that have no effect, which the model need not store. */
static void append_padding(byte_vec *records, size_t size)
{
	struct key key = { KEY_NAME, .scope = SCOPE_SELF, .name_length = MAX_NAME_TEXT };

	for (size_t i = 0; i < MAX_NAME_TEXT; i++)
		key.name[i] = i % 2 ? '.' : 'p';
	while (records->count < size)
		assert_success(record_append(records, LIVE_UNBAN, &key, 0, nullptr));
}

static void append_batch(struct index_fixture *fixture, size_t size)
{
	static const u64 ttls_ms[] = { 0, 0, BATCH_AGE_MS / 2, 1000 * BATCH_AGE_MS };
	struct timestamp written_at = get_timestamp();
	autovec byte_vec records = {};

	fixture->model.now_ms = 0;
	for (int i = 0; i < 4; i++)
		fixture_generate_edit(&fixture->model, &records,
				      ttls_ms[random() % ARRAY_SIZE(ttls_ms)]);
	fixture->model.now_ms = BATCH_AGE_MS;
	append_padding(&records, size);
	written_at.boot_id++;
	written_at.realtime_ms -= BATCH_AGE_MS;
	assert_success(journal_append(JOURNAL_PATH, written_at, &records, &fixture->version));
	assert_success(live_index_update(INDEX_DIRECTORY, JOURNAL_PATH));
}

/* Returns the number of index files that were used. */
static size_t check_lookups(const struct index_fixture *fixture)
{
	__cleanup(live_index_close) struct live_index index = {};
	__cleanup(journal_close) struct journal journal = {};
	struct policy policy = fixture->model.policy;

	assert_success(journal_open(&journal, JOURNAL_PATH));
	journal.version.size = fixture->version.size;
	assert_success(live_index_open(&index, INDEX_DIRECTORY, &journal));
	policy.live = live_index_get_rules(&index);
	assert_random_lookups(&fixture->model, &policy, 40);
	assert_live_entries(&fixture->model, &policy.live);
	if (random() % 8 == 0) {
		autovec live_edit_vec entries = {};

		assert_success(journal_read_entries(&journal, index.now, nullptr, &entries));
		assert_int_equal(live_rules_count(&policy.live), entries.count);
	}
	return index.set_count - 1;
}

static void find_index_files(glob_t *files)
{
	assert_success(paths_find(get_test_path("index/*"), files));
}

static size_t count_index_files(void)
{
	__cleanup(globfree) glob_t files = {};

	find_index_files(&files);
	return files.gl_pathc;
}

static void lookups_agree_with_the_model_after_each_append(void **)
{
	__cleanup(index_fixture_free) struct index_fixture fixture = {};
	size_t max_file_count = 0;

	srandom(1);
	create_journal(&fixture);
	for (int i = 0; i < 150; i++) {
		size_t file_count;

		append_batch(&fixture, random() % 50000);
		file_count = check_lookups(&fixture);
		assert_int_equal(count_index_files(), file_count);
		assert_int_equal(file_count > 0, fixture.version.size > MAX_UNINDEXED_SIZE);
		max_file_count = max(max_file_count, file_count);
	}
	/* Sizes grow by a factor of 4 from 64 kB, and the journal has 4 MB. */
	assert_in_range(max_file_count, 3, 4);
}

/* Creates a journal with three index files. */
static void create_indexed_journal(struct index_fixture *fixture)
{
	create_journal(fixture);
	while (count_index_files() < 3)
		append_batch(fixture, MAX_UNINDEXED_SIZE);
}

static void missing_or_truncated_files_change_no_result(void **)
{
	__cleanup(index_fixture_free) struct index_fixture fixture = {};
	__cleanup(globfree) glob_t files = {};
	autovec byte_vec content = {};

	srandom(2);
	create_indexed_journal(&fixture);
	find_index_files(&files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *path = files.gl_pathv[i];

		read_file(path, &content);
		for (size_t size = content.count - 1; size; size /= 2) {
			assert_success(truncate(path, size));
			assert_in_range(check_lookups(&fixture), 0, 2);
		}
		assert_success(truncate(path, 0));
		assert_in_range(check_lookups(&fixture), 0, 2);
		assert_success(unlink(path));
		assert_in_range(check_lookups(&fixture), 0, 2);
		write_file(path, content.items, content.count);
		assert_int_equal(check_lookups(&fixture), 3);
	}
}

static void files_of_another_offset_or_journal_change_no_result(void **)
{
	__cleanup(index_fixture_free) struct index_fixture fixture = {}, replacement = {};
	__cleanup(globfree) glob_t files = {};

	srandom(3);
	create_indexed_journal(&fixture);
	find_index_files(&files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		autovec byte_vec content = {}, other_content = {};

		read_file(files.gl_pathv[i], &content);
		read_file(files.gl_pathv[(i + 1) % files.gl_pathc], &other_content);
		write_file(files.gl_pathv[i], other_content.items, other_content.count);
		assert_in_range(check_lookups(&fixture), 0, 2);
		write_file(files.gl_pathv[i], content.items, content.count);
	}

	assert_success(rename(INDEX_DIRECTORY, get_test_path("foreign")));
	create_journal(&replacement);
	append_batch(&replacement, fixture.version.size);
	assert_success(path_remove(INDEX_DIRECTORY));
	assert_success(rename(get_test_path("foreign"), INDEX_DIRECTORY));
	assert_int_equal(check_lookups(&replacement), 0);
	assert_success(live_index_update(INDEX_DIRECTORY, JOURNAL_PATH));
	assert_int_equal(check_lookups(&replacement), 1);
}

static void files_beyond_the_requested_journal_size_are_ignored(void **)
{
	__cleanup(index_fixture_free) struct index_fixture fixture = {}, writer = {};

	srandom(4);
	create_journal(&fixture);
	append_batch(&fixture, 2 * MAX_UNINDEXED_SIZE);
	writer.version = fixture.version;
	append_batch(&writer, 2 * MAX_UNINDEXED_SIZE);
	assert_int_equal(check_lookups(&fixture), 0);
}

static void lookups_terminate_on_corrupted_content(void **)
{
	__cleanup(index_fixture_free) struct index_fixture fixture = {};
	__cleanup(journal_close) struct journal journal = {};
	__cleanup(globfree) glob_t files = {};
	autovec byte_vec content = {};

	srandom(5);
	create_indexed_journal(&fixture);
	find_index_files(&files);
	assert_success(journal_open(&journal, JOURNAL_PATH));
	for (int round = 0; round < 600; round++) {
		__cleanup(live_index_close) struct live_index index = {};
		const char *path = files.gl_pathv[round % files.gl_pathc];
		struct policy policy = fixture.model.policy;

		read_file(path, &content);
		write_corrupted_file(path, &content, round % 20 ? INDEX_METADATA_SIZE : 0);
		if (!live_index_open(&index, INDEX_DIRECTORY, &journal)) {
			policy.live = live_index_get_rules(&index);
			run_unchecked_queries(&fixture.model, &policy);
		}
		write_file(path, content.items, content.count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DIRECTORY_TEST(lookups_agree_with_the_model_after_each_append),
		DIRECTORY_TEST(missing_or_truncated_files_change_no_result),
		DIRECTORY_TEST(files_of_another_offset_or_journal_change_no_result),
		DIRECTORY_TEST(files_beyond_the_requested_journal_size_are_ignored),
		DIRECTORY_TEST(lookups_terminate_on_corrupted_content),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
