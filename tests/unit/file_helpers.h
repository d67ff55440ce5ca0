/* A temporary directory for each test, and functions that read, write and corrupt files. */
#pragma once

#include <fcntl.h>

#include "util/file.h"
#include "util/vec.h"

#include "assertions.h"

/* SIGALRM ends a test program that does not terminate. */
#define TEST_TIMEOUT_SECONDS 300

static struct path test_directory;

/* Valid to the end of the enclosing block. */
#define get_test_path(name) pathf("%s/%s", test_directory.text, name)
#define DIRECTORY_TEST(function) \
	cmocka_unit_test_setup_teardown(function, create_test_directory, remove_test_directory)

static inline int create_test_directory(void **)
{
	alarm(TEST_TIMEOUT_SECONDS);
	path_format(&test_directory, "%s/bloomwall-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(test_directory.text) ? 0 : -errno;
}

static inline int remove_test_directory(void **)
{
	return path_remove(test_directory.text);
}

static inline void read_file(const char *path, byte_vec *content)
{
	__cleanup(mapping_free) struct mapping file = {};

	assert_success(file_map(path, &file));
	content->count = 0;
	assert_success(vec_append(content, file.data, file.size));
}

/* Returns the descriptor of a new, empty file `path`. */
static inline int create_file(const char *path)
{
	unlink(path);
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static inline void write_file(const char *path, const void *data, size_t size)
{
	autoclose int fd = create_file(path);

	assert_success(write_all(fd, data, size));
}

/* Writes `content` with random bytes, and runs of 0x00 or 0xff, from `start_offset` on. */
static inline void write_corrupted_file(const char *path, const byte_vec *content,
					size_t start_offset)
{
	autovec byte_vec copy = {};

	assert_success(vec_append(&copy, content->items, content->count));
	for (long edit_count = 1 + random() % 40; edit_count; edit_count--) {
		size_t offset = start_offset + random() % (copy.count - start_offset);
		size_t run_length = 1 + random() % 40;

		if (random() % 4)
			copy.items[offset] = random();
		else
			memset(copy.items + offset, random() % 2 ? 0xff : 0,
			       min(run_length, copy.count - offset));
	}
	write_file(path, copy.items, copy.count);
}
