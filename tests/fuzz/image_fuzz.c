/*
 * An image with a correct checksum is either rejected, or yields tables that agree with its rules.
 * The input is used as an image, and as patches to a valid one, so that no seed depends on the
 * format.
 */
#include <assert.h>
#include <sched.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "list/source.h"
#include "policy/image_format.h"
#include "policy/lookup.h"
#include "shared/addresses.h"
#include "table/build.h"

static const char sample_list[] =
	"203.0.113.7\n198.18.0.0/15\n10.0.0.0/8\n2001:db8::1\n2001:db8:1::/48\n"
	"ads.example\n||track.example^\n@@||ok.track.example^\n";
static struct mapping valid_image;

static void check_address(const struct policy *policy, const struct tables *tables,
			  enum family family, u128 address)
{
	struct key key = { .kind = (enum key_kind)family, .range = { address, address } };
	int match = match_address(tables, family, address_from_number(family, address));
	__cleanup(lookup_result_free) struct lookup_result result = {};

	if (policy_lookup(policy, &key, &result))
		abort();
	if (result.verdict == LOOKUP_BLOCKED)
		assert(match == (int)find_list_index(&policy->rules.lists,
						     result.deciding_match->rule.origin));
	else
		assert(match < 0);
}

static void check_tables(const struct policy *policy)
{
	__cleanup(table_builder_free) struct table_builder builder = {};
	autobulk union cache_line *cache_lines = nullptr;
	struct rule host;

	if (tables_build(&builder, policy, &(struct match_options){}))
		return;
	builder.tables.cache_lines = cache_lines =
		bulk_alloc((size_t)builder.tables.cache_line_count * CACHE_LINE_SIZE);
	table_builder_copy_cache_lines(&builder, cache_lines);
	for (enum family family = 0; family < FAMILIES; family++) {
		for (size_t i = 0; rule_set_get_host(&policy->rules.block, family, i, &host); i++)
			check_address(policy, &builder.tables, family, host.range.first);
		vec_for_each(rule, &policy->rules.block.ranges[family])
			check_address(policy, &builder.tables, family, rule->range.last);
	}
}

/* Corrects the checksum in `bytes`, and returns whether the image was accepted. */
static bool check_image(u8 *bytes, size_t size)
{
	__cleanup(policy_free) struct policy policy = {};

	if (size >= IMAGE_CHECKSUM_START) {
		u64 checksum =
			XXH3_64bits(bytes + IMAGE_CHECKSUM_START, size - IMAGE_CHECKSUM_START);

		memcpy(bytes + IMAGE_CHECKSUM_OFFSET, &checksum, sizeof(checksum));
	}
	if (source_read_image(&policy.rules, &(struct mapping){ bytes, size }, "image",
			      &(struct read_options){ .force = true }))
		return false;
	if (!policy_finalize(&policy))
		check_tables(&policy);
	return true;
}

/* With one CPU the table builder starts no threads, which would dominate each run. */
static void pin_to_current_cpu(void)
{
	cpu_set_t cpus = {};

	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static int compile_sample(void)
{
	const char *path = pathf("%s/image_fuzz.%d", getenv("TMPDIR") ?: "/tmp", getpid());
	__cleanup(rules_free) struct rules rules = {};
	autoclose int fd = memfd_create("list", 0);

	TRY(write_all(fd, sample_list, strlen(sample_list)));
	TRY(list_read(&rules, fd, "first", &(struct read_options){}));
	TRY(list_read(&rules, fd, "second", &(struct read_options){}));
	TRY(rules_sort(&rules));
	TRY(image_write(path, &rules));
	TRY(file_map(path, &valid_image));
	return path_remove(path);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	autofree u8 *input = malloc(size), *patched = nullptr;
	bool is_accepted;

	if (!valid_image.data) {
		pin_to_current_cpu();
		if (compile_sample())
			abort();
	}
	check_image(memcpy(input, data, size), size);

	/* A patch is a 16-bit offset and the new value of that byte. */
	patched = memcpy(malloc(valid_image.size), valid_image.data, valid_image.size);
	for (size_t offset = 0; offset + 3 <= size; offset += 3)
		patched[(data[offset] << 8 | data[offset + 1]) % valid_image.size] =
			data[offset + 2];
	is_accepted = check_image(patched, valid_image.size);
	assert(is_accepted || size >= 3);
	return 0;
}
