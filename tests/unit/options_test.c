/* Tests the round trip of options through their text form, and through the manifest. */
#include <xxhash.h>

#include "manifest_equality.h"

#include "file_helpers.h"
#include "random_keys.h"

struct option_target {
	const struct option_descriptor *table;
	void *options;
};

/* Half of the paths have arbitrary bytes, and so are rarely valid UTF-8. */
static void generate_sources(string_vec *sources)
{
	for (long source_count = random() % 4; source_count; source_count--) {
		long max_byte = random() % 2 ? 0x7f : 0xff;
		char path[20] = {};

		for (long i = random() % sizeof(path); i--;)
			path[i] = 1 + random() % max_byte;
		assert_success(strings_add(sources, path));
	}
}

static void generate_options(struct load_options *options)
{
	generate_sources(&options->lists);
	generate_sources(&options->allow_lists);
	options->has_fpr = random() % 2;
	options->fpr = options->has_fpr && random() % 4 ? 1.0 / (2 + random()) : 0;
	options->has_filter = random() % 2;
	options->filter = options->has_filter ? random() % FILTER_KINDS : 0;
	options->has_dns_reply = random() % 2;
	options->dns_reply = options->has_dns_reply ? random() % 2 : 0;
	options->subdomains = random() % 2;
	options->block_local = random() % 2;
	options->strict = random() % 2;
	options->force = random() % 2;
	options->trusted = random() % 2;
}

static int set_option(void *context, const char *name, const char *value)
{
	const struct option_target *target = context;

	return option_set(option_find(target->table, name), target->options, "--", value);
}

static void copy_options(const struct option_descriptor *table, const void *source, void *copy)
{
	for (const struct option_descriptor *option = table; option->name; option++)
		assert_success(option_visit_values(option, source, set_option,
						   &(struct option_target){ table, copy }));
}

static void load_options_round_trip_through_text(void **)
{
	srandom(1);
	for (int round = 0; round < 500; round++) {
		__cleanup(load_options_free) struct load_options options = {}, copy = {};

		generate_options(&options);
		copy_options(load_option_table, &options, &copy);
		assert_true(are_options_identical(&copy, &options));
	}
}

static void attach_options_round_trip_through_text(void **)
{
	for (u32 i = 0; i < 2 * option_find(attach_option_table, "mode")->choice_count; i++) {
		struct attach_options options = { .mode = i / 2, .egress = i % 2 }, copy = {};

		copy_options(attach_option_table, &options, &copy);
		assert_int_equal(copy.mode, options.mode);
		assert_int_equal(copy.egress, options.egress);
	}
}

static void generate_manifest(struct manifest *manifest)
{
	*manifest = (struct manifest){
		.requested_at_ns = generate_bits(64),
		.read_at_ns = generate_bits(64),
		.loaded_at = generate_bits(64),
		.filter = random() % FILTER_KINDS,
		.is_exact = random() % 2,
		.initial_passed = generate_bits(64),
		.initial_false_positives = generate_bits(64),
	};
	generate_options(&manifest->options);
	for (long slot_count = random() % 4; slot_count; slot_count--)
		assert_success(
			vec_push(&manifest->list_slots,
				 (struct list_slot){ random() % LIST_SLOTS, generate_bits(64) }));
	for (size_t i = 0; i < FILTER_ROLES; i++)
		manifest->filter_stats[i] = (struct filter_stats){
			generate_bits(64),  generate_bits(64),	  generate_bits(32),
			random() % 4 / 3.0, 1.0 / (1 + random()), generate_bits(32),
		};
}

static void assert_manifest_round_trip(const struct manifest *manifest)
{
	__cleanup(manifest_free) struct manifest copy = {};
	__cleanup(mapping_free) struct mapping file = {};
	const char *path = get_test_path("manifest");
	autoclose int fd = create_file(path);

	assert_success(manifest_write(fd, path, manifest));
	assert_success(file_map(path, &file));
	assert_success(manifest_parse(&copy, &file));
	assert_true(are_manifests_identical(&copy, manifest));
}

static void manifest_round_trips_through_json(void **)
{
	srandom(2);
	for (int round = 0; round < 300; round++) {
		__cleanup(manifest_free) struct manifest manifest = {};

		generate_manifest(&manifest);
		assert_manifest_round_trip(&manifest);
	}
}

/* JSON cannot represent these numbers. */
static void non_finite_statistics_are_rejected_or_round_trip(void **)
{
	static const char *const fields[] = { "figures=0 2 512 4 nan 0.5 1",
					      "figures=0 2 512 4 0.5 1e999 1" };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		__cleanup(manifest_free) struct manifest manifest = {};
		char text[100];
		size_t size = stpcpy(text, fields[i]) - text + 1;

		size += sprintf(text + size, "checksum=%016llx", (u64)XXH3_64bits(text, size)) + 1;
		if (!manifest_parse(&manifest, &(struct mapping){ text, size }))
			assert_manifest_round_trip(&manifest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DIRECTORY_TEST(load_options_round_trip_through_text),
		DIRECTORY_TEST(attach_options_round_trip_through_text),
		DIRECTORY_TEST(manifest_round_trips_through_json),
		DIRECTORY_TEST(non_finite_statistics_are_rejected_or_round_trip),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
