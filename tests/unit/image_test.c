/* Tests the image round trip, and the detection of a corrupted image. */
#include "policy/image.h"

#include "file_helpers.h"
#include "lookup_assertions.h"

static int read_image(const byte_vec *content, struct rules *rules)
{
	struct mapping file = { content->items, content->count };
	__cleanup(image_close) struct image image = {};

	TRY(image_open(&image, &file, "image"));
	TRY(image_verify_checksum(&image, &file));
	TRY(image_read_rules(&image, IMAGE_BLOCK_RULES, 0, &rules->block));
	TRY(image_read_rules(&image, IMAGE_ALLOW_RULES, 0, &rules->allow));
	rules->preset = image.preset;
	rules->lists = exchange(image.lists, (list_vec){});
	return 0;
}

static void compile_image(struct rules *rules, byte_vec *content)
{
	assert_success(rules_sort(rules));
	assert_success(image_write(get_test_path("image"), rules));
	read_file(get_test_path("image"), content);
}

static void round_trip_preserves_lookups_and_metadata(void **)
{
	srandom(1);
	for (int round = 0; round < 40; round++) {
		__cleanup(fixture_free) struct fixture fixture = {};
		__cleanup(policy_free) struct policy policy = {};
		autovec byte_vec content = {}, recompiled = {};

		fixture_generate_rules(&fixture, 3 * round);
		fixture_add_lists(&fixture);
		fixture.policy.rules.preset =
			(struct match_options){ round / 1000.0, round % 3, round % 2 };
		compile_image(&fixture.policy.rules, &content);
		assert_success(read_image(&content, &policy.rules));
		assert_metadata_equal(&policy.rules, &fixture.policy.rules);

		compile_image(&policy.rules, &recompiled);
		assert_int_equal(recompiled.count, content.count);
		assert_memory_equal(recompiled.items, content.items, content.count);

		assert_success(policy_finalize(&policy));
		assert_random_lookups(&fixture, &policy, 200);
	}
}

static void any_changed_byte_or_truncation_is_rejected(void **)
{
	__cleanup(fixture_free) struct fixture fixture = {};
	autovec byte_vec content = {};

	srandom(2);
	fixture_generate_rules(&fixture, 40);
	fixture_add_lists(&fixture);
	compile_image(&fixture.policy.rules, &content);
	for (size_t offset = 0; offset < content.count; offset++) {
		__cleanup(rules_free) struct rules rules = {};

		assert_int_equal(read_image(&(byte_vec){ content.items, offset, 0 }, &rules),
				 -EBADMSG);
		content.items[offset] ^= 1 << offset % 7;
		assert_true(read_image(&content, &rules) < 0);
		content.items[offset] ^= 1 << offset % 7;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DIRECTORY_TEST(round_trip_preserves_lookups_and_metadata),
		DIRECTORY_TEST(any_changed_byte_or_truncation_is_rejected),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
