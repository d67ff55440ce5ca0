/* File-level behaviour: error pages, archives, directories, limits and line numbers. */
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "list/bounds.h"
#include "list/directory.h"
#include "list_helpers.h"
#include "shared/layout.h"
#include "util/library.h"

/* clang-format off */
#define WRITER_FUNCTIONS(X) \
	X(archive_entry_free) \
	X(archive_entry_new) \
	X(archive_entry_set_filetype) \
	X(archive_entry_set_pathname) \
	X(archive_entry_set_size) \
	X(archive_write_add_filter_by_name) \
	X(archive_write_data) \
	X(archive_write_free) \
	X(archive_write_header) \
	X(archive_write_new) \
	X(archive_write_open_memory) \
	X(archive_write_set_bytes_in_last_block) \
	X(archive_write_set_format_by_name)
/* clang-format on */
DEFINE_LIBRARY(writer, "libarchive.so.13", WRITER_FUNCTIONS)

#define TEST(name) static void name(void **)

static const struct read_options default_options;
static char archive_bytes[1 << 20];

/* Fills `archive_bytes` and returns the size. `members` has name and text pairs, then nullptr. */
static size_t write_archive(const char *format, const char *filter, const char *const *members)
{
	struct archive *archive;
	size_t size;

	assert_int_equal(writer_open(), 0);
	archive = writer.archive_write_new();
	assert_int_equal(writer.archive_write_set_format_by_name(archive, format), 0);
	if (filter)
		assert_int_equal(writer.archive_write_add_filter_by_name(archive, filter), 0);
	writer.archive_write_set_bytes_in_last_block(archive, 1);
	assert_int_equal(writer.archive_write_open_memory(archive, archive_bytes,
							  sizeof(archive_bytes), &size),
			 0);
	for (; *members; members += 2) {
		struct archive_entry *entry = writer.archive_entry_new();

		writer.archive_entry_set_pathname(entry, members[0]);
		writer.archive_entry_set_filetype(entry, AE_IFREG);
		writer.archive_entry_set_size(entry, strlen(members[1]));
		assert_int_equal(writer.archive_write_header(archive, entry), 0);
		writer.archive_write_data(archive, members[1], strlen(members[1]));
		writer.archive_entry_free(entry);
	}
	assert_int_equal(writer.archive_write_free(archive), 0);
	return size;
}

static char *repeat_text(const char *start, const char *part, size_t count, const char *end)
{
	char *text = malloc(strlen(start) + strlen(part) * count + strlen(end) + 1);
	char *next = stpcpy(text, start);

	for (size_t length = strlen(part); count--;)
		next = mempcpy(next, part, length);
	stpcpy(next, end);
	return text;
}

TEST(test_error_pages)
{
	assert_text_result("<!DOCTYPE html>\n<p>Your address is\n203.0.113.7\n</p>", "error: HTML");
	assert_text_result("429 Too Many Requests\n203.0.113.7\n", "error: too many requests");
	assert_text_result("Too many requests from 203.0.113.7\n", "error: too many requests");
	assert_text_result("{\"error\": \"not today\", \"ip\": \"203.0.113.7\"}",
			   "error: error message");
	assert_text_result("Closed to\n203.0.113.7\nuntil noon\n",
			   "error: most lines are unreadable");
	assert_text_result("Access denied for\n203.0.113.7\n", "error: a server's");
	assert_text_result("Error 429\n203.0.113.7\n", "error: a server's");
	assert_text_result("203.0.113.7 is over the rate limit\n", "error: a server's");
	assert_text_result("203.0.113.7\n203.0.113.8 rate limit abuser\n",
			   "203.0.113.7 203.0.113.8");
	assert_text_result("ip,reason\n203.0.113.7,rate limit exceeded\n", "203.0.113.7");
	assert_text_result("404: Not Found", "error: test");
	assert_text_result("# rate limit: one fetch an hour\n203.0.113.7\n", "203.0.113.7");
	assert_text_result("My blocklist\n203.0.113.7\n", "203.0.113.7 unreadable");
	assert_text_result("", "");
}

TEST(test_other_encodings)
{
	assert_bytes_result("\xff\xfe"
			    "a\0.\0b\0\n",
			    10, default_options, "error: UTF-16");
	assert_bytes_result("a\0.\0b\0\n", 8, default_options, "error: UTF-16");
	assert_bytes_result("\211BWL\r\n\032\n\1\0\0\0", 12, default_options,
			    "error: compressed image");
	assert_bytes_result("\177ELF\2\1\1\0\0\0\0\0\0\0\0", 16, default_options, "error: binary");
}

TEST(test_complete_and_truncated_archives)
{
	static const char *const formats[][2] = { { "raw", "gzip" }, { "raw", "xz" },
						  { "raw", "zstd" }, { "raw", "bzip2" },
						  { "zip" },	     { "ustar", "gzip" } };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t size = write_archive(
			formats[i][0], formats[i][1],
			(const char *[]){ "list", "192.0.2.1\na.example\n", nullptr });

		assert_bytes_result(archive_bytes, size, default_options, "192.0.2.1 a.example");
		while (--size >= 8)
			assert_bytes_result(archive_bytes, size, default_options,
					    "error: truncated");
		size = write_archive(formats[i][0], formats[i][1],
				     (const char *[]){ "list", "", nullptr });
		assert_bytes_result(archive_bytes, size, default_options, "");
	}
}

TEST(test_corrupt_archives)
{
	static const char *const formats[][2] = { { "raw", "gzip" },
						  { "raw", "xz" },
						  { "raw", "bzip2" },
						  { "zip" },
						  { "ustar", "gzip" } };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t size = write_archive(
			formats[i][0], formats[i][1],
			(const char *[]){ "list", "192.0.2.1\n198.51.100.23\n", nullptr });

		for (size_t offset = 8; offset < size; offset++) {
			autofree char *actual = nullptr;

			archive_bytes[offset] ^= 0x10;
			actual = read_and_describe(archive_bytes, size, default_options);
			archive_bytes[offset] ^= 0x10;
			if (strncmp(actual, "error: ", strlen("error: ")) != 0)
				assert_string_equal(actual, "192.0.2.1 198.51.100.23");
		}
	}
}

TEST(test_archive_of_several_lists)
{
	size_t size = write_archive("zip", nullptr,
				    (const char *[]){ "README.md", "See example.com\n", "a.csv",
						      "n,ip\n1,192.0.2.1", "__MACOSX/._a.csv",
						      "\1\2", "b.txt", "b.example", nullptr });

	assert_bytes_result(archive_bytes, size, default_options, "192.0.2.1 b.example");
	size = write_archive("zip", nullptr, (const char *[]){ "README.md", "Moved\n", nullptr });
	assert_bytes_result(archive_bytes, size, default_options, "error: contains no list");
}

TEST(test_limits)
{
	autofree char *line = repeat_text("192.0.2.1\n", "a", MAX_LINE_BYTES + 1, "\n");
	autofree char *json =
		repeat_text("[", "\"192.0.2.1\",", MAX_LINE_BYTES / 4, "\"192.0.2.2\"]");
	autofree char *comments = repeat_text("", "#######################################\n",
					      RATIO_CHECK_MIN_BYTES / 39, "");
	__cleanup(rules_free) struct rules rules = {};
	autoclose int sparse = memfd_create("sparse", 0);

	assert_text_result(line, "error: test:2: the line is longer than 1 MiB");
	assert_bytes_result(
		archive_bytes,
		write_archive("raw", "zstd", (const char *[]){ "list", comments, nullptr }),
		default_options, "error: compression ratio exceeds");
	assert_int_equal(read_list_bytes(&rules, json, strlen(json), default_options), 0);
	assert_int_equal(rules.block.ipv4.count, MAX_LINE_BYTES / 4 + 1);
	assert_int_equal(ftruncate(sparse, MAX_LIST_BYTES + 1), 0);
	assert_int_equal(list_read(&rules, sparse, "sparse", &default_options), -EFBIG);
}

/* Reads two entries into rules that already have `list_count` lists with the given totals. */
static int read_after_lists(u32 list_count, u64 entry_count, u32 line_count)
{
	const char text[] = "192.0.2.1\n192.0.2.2\n";
	__cleanup(rules_free) struct rules rules = {};
	struct list_info *list;

	do
		assert_int_equal(rules_add_list(&rules, "earlier", false, &list), 0);
	while (rules.lists.count < list_count);
	list->entries = entry_count;
	list->lines = line_count;
	return read_list_bytes(&rules, text, strlen(text), default_options);
}

TEST(test_load_limits)
{
	__cleanup(rule_set_free) struct rule_set full = { .name_text.count = UINT32_MAX };
	struct key name = { .kind = KEY_NAME, .name_length = 1, .name = "a" };

	assert_int_equal(read_after_lists(MAX_LISTS - 1, MAX_LOAD_ENTRIES - 2, MAX_LOAD_LINES - 2),
			 0);
	assert_int_equal(read_after_lists(MAX_LISTS, 0, 0), -E2BIG);
	assert_int_equal(read_after_lists(1, MAX_LOAD_ENTRIES - 1, 0), -E2BIG);
	assert_int_equal(read_after_lists(1, 0, MAX_LOAD_LINES - 1), -E2BIG);
	assert_int_equal(rule_set_add(&full, &name, 0), -E2BIG);
}

static string_vec notices;

static void collect_notice(enum message_kind, const char *text)
{
	assert_int_equal(strings_add(&notices, text), 0);
}

/* Each address equals its line number, across many chunks that are parsed in parallel. */
TEST(test_line_numbers)
{
	const u32 lines = 300000, error_interval = 40000;
	__cleanup(rules_free) struct rules rules = {};
	autofree char *text = nullptr;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (u32 line = 1; line <= lines; line++)
		fprintf(out, line % error_interval ? "0.%u.%u.%u%s\n" : "?\n", line >> 16,
			line >> 8 & 255, line & 255, line % 7 ? "\r" : ":80");
	fclose(out);
	messages_set_sink(collect_notice);
	assert_int_equal(read_list_bytes(&rules, "#\n", 2, default_options), 0);
	assert_int_equal(read_list_bytes(&rules, text, size, default_options), 0);
	messages_set_sink(nullptr);

	assert_int_equal(rules.lists.items[1].lines, lines);
	assert_int_equal(rules.lists.items[1].unreadable, lines / error_interval);
	assert_int_equal(rules.lists.items[1].entries, lines - lines / error_interval);
	assert_int_equal(rules.block.ipv4.count, lines - lines / error_interval);
	vec_for_each(rule, &rules.block.ipv4)
		assert_int_equal(ipv4_rule_get_origin(*rule), ipv4_rule_get_address(*rule));
	assert_int_equal(notices.count, 5);
	assert_string_equal(notices.items[4], "test:200000: not an address or a name");
	strings_free(&notices);
}

TEST(test_directories)
{
	static const char *const files[] = { "b",	  "b~",	    "b.dpkg-old", ".git/HEAD",
					     "README.md", "a/z.gz", "c" };
	__cleanup(strings_free) string_vec paths = {};
	char directory[] = "/tmp/bloomwall-test-XXXXXX";

	assert_non_null(mkdtemp(directory));
	assert_int_equal(directory_create(pathf("%s/.git", directory)), 0);
	assert_int_equal(directory_create(pathf("%s/a", directory)), 0);
	assert_int_equal(directory_find_lists(directory, &paths), -ENOENT);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		close(creat(pathf("%s/%s", directory, files[i]), 0600));

	assert_int_equal(directory_find_lists(directory, &paths), 0);
	assert_int_equal(paths.count, 3);
	assert_string_equal(paths.items[0], pathf("%s/a/z.gz", directory));
	assert_string_equal(paths.items[1], pathf("%s/b", directory));
	assert_string_equal(paths.items[2], pathf("%s/c", directory));

	assert_int_equal(symlink("nowhere", pathf("%s/d", directory)), 0);
	assert_int_equal(directory_find_lists(directory, &paths), 0);
	assert_string_equal(paths.items[paths.count - 1], pathf("%s/d", directory));
	assert_int_equal(path_remove(directory), 0);
}

static int append_entry_name(void *names, const struct directory_entry *entry)
{
	const char *suffix = entry->error ? "!" : S_ISDIR(entry->status->st_mode) ? "/" : "";

	return strings_add(names, pathf("%s%s", basename(entry->path), suffix));
}

TEST(test_directory_walk_visits_directories_and_dangling_links)
{
	static const char *const expected[] = { "root/", "a/", "z", "b!", "c" };
	__cleanup(strings_free) string_vec names = {};
	char parent[] = "/tmp/bloomwall-test-XXXXXX";

	assert_non_null(mkdtemp(parent));
	assert_int_equal(directory_create(pathf("%s/root", parent)), 0);
	assert_int_equal(directory_create(pathf("%s/root/a", parent)), 0);
	assert_int_equal(directory_create(pathf("%s/root/.git", parent)), 0);
	close(creat(pathf("%s/root/a/z", parent), 0600));
	close(creat(pathf("%s/root/c", parent), 0600));
	assert_int_equal(symlink("..", pathf("%s/root/a/cycle", parent)), 0);
	assert_int_equal(symlink("nowhere", pathf("%s/root/b", parent)), 0);

	assert_int_equal(directory_walk(pathf("%s/root", parent), append_entry_name, &names), 0);
	assert_int_equal(names.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_string_equal(names.items[i], expected[i]);
	assert_int_equal(path_remove(parent), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_error_pages),
		cmocka_unit_test(test_other_encodings),
		cmocka_unit_test(test_complete_and_truncated_archives),
		cmocka_unit_test(test_corrupt_archives),
		cmocka_unit_test(test_archive_of_several_lists),
		cmocka_unit_test(test_limits),
		cmocka_unit_test(test_load_limits),
		cmocka_unit_test(test_line_numbers),
		cmocka_unit_test(test_directories),
		cmocka_unit_test(test_directory_walk_visits_directories_and_dangling_links),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
