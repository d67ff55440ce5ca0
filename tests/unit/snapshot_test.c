/* Tests the snapshot round trip, and lookups in truncated and corrupted snapshots. */
#include "policy/snapshot.h"

#include "util/array_file.h"

#include "file_helpers.h"
#include "lookup_assertions.h"

#define HEADER_SIZE ((1 + MAX_FILE_ARRAYS) * sizeof(u64))

static void write_snapshot(const char *path, const struct policy *policy)
{
	autoclose int fd = create_file(path);

	assert_success(snapshot_write(fd, path, policy));
}

static void round_trip_preserves_lookups_and_metadata(void **)
{
	const char *path = get_test_path("snapshot");

	srandom(1);
	for (int round = 0; round < 100; round++) {
		__cleanup(snapshot_close) struct snapshot snapshot = {};
		__cleanup(fixture_free) struct fixture fixture = {};

		fixture_generate_policy(&fixture, round);
		fixture.policy.rules.preset =
			(struct match_options){ round / 1000.0, round % 3, round % 2 };
		write_snapshot(path, &fixture.policy);
		assert_success(snapshot_open(&snapshot, path));
		assert_metadata_equal(&snapshot.policy.rules, &fixture.policy.rules);
		assert_int_equal(snapshot.policy.block_local, fixture.policy.block_local);
		assert_random_lookups(&fixture, &snapshot.policy, 100);
	}
}

static void truncated_snapshot_is_rejected(void **)
{
	__cleanup(fixture_free) struct fixture fixture = {};
	const char *path = get_test_path("snapshot");
	autovec byte_vec content = {};

	srandom(2);
	fixture_generate_policy(&fixture, 20);
	write_snapshot(path, &fixture.policy);
	read_file(path, &content);
	for (size_t size = content.count; size--;) {
		__cleanup(snapshot_close) struct snapshot snapshot = {};

		assert_success(truncate(path, size));
		assert_int_equal(snapshot_open(&snapshot, path), -EBADMSG);
	}
}

static void lookups_terminate_on_corrupted_content(void **)
{
	const char *path = get_test_path("snapshot");
	autovec byte_vec content = {};
	u32 opened_count = 0;

	srandom(3);
	for (int round = 0; round < 40; round++) {
		__cleanup(fixture_free) struct fixture fixture = {};

		fixture_generate_policy(&fixture, 100);
		write_snapshot(path, &fixture.policy);
		read_file(path, &content);
		for (int i = 0; i < 40; i++) {
			__cleanup(snapshot_close) struct snapshot snapshot = {};
			int err;

			write_corrupted_file(path, &content, i % 4 ? HEADER_SIZE : 0);
			err = snapshot_open(&snapshot, path);
			if (err) {
				assert_int_equal(err, -EBADMSG);
				continue;
			}
			run_unchecked_queries(&fixture, &snapshot.policy);
			opened_count++;
		}
	}
	assert_in_range(opened_count, 400, UINT32_MAX);
}

/* Corrupted counts in the header can assign the arrays of one rule set to another. */
static void lookups_terminate_on_names_in_an_address_only_set(void **)
{
	const char *path = get_test_path("snapshot");
	__cleanup(fixture_free) struct fixture fixture = {};

	srandom(4);
	fixture_generate_policy(&fixture, 100);
	for (int round = 0; round < 2; round++) {
		__cleanup(snapshot_close) struct snapshot snapshot = {};
		struct policy corrupted = {};

		*(round ? &corrupted.spared : &corrupted.protected_rules) =
			fixture.policy.rules.block;
		write_snapshot(path, &corrupted);
		if (!snapshot_open(&snapshot, path))
			run_unchecked_queries(&fixture, &snapshot.policy);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DIRECTORY_TEST(round_trip_preserves_lookups_and_metadata),
		DIRECTORY_TEST(truncated_snapshot_is_rejected),
		DIRECTORY_TEST(lookups_terminate_on_corrupted_content),
		DIRECTORY_TEST(lookups_terminate_on_names_in_an_address_only_set),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
