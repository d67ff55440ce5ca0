/* Any input gives either an error, or valid rules whose number equals the list's entry count. */
#include <assert.h>
#include <sys/mman.h>

#include "list/key.h"
#include "list/safety.h"
#include "util/file.h"

static void check_name(const struct rule_set *set, const struct name_rule *rule)
{
	char text[MAX_NAME_TEXT + 2] = ".";
	struct key key;
	int err;

	assert(rule->length <= MAX_NAME_TEXT);
	memcpy(text + 1, set->name_text.items + rule->text, rule->length);
	err = key_parse(text, rule->length + 1, &key);
	assert(!err && key.kind == KEY_NAME && streq(key.name, text + 1));
}

/* Checks each rule of `set` and returns the number of rules. */
static size_t check_rules(const struct rule_set *set, u32 line_count)
{
	vec_for_each(rule, &set->ipv4)
		assert(ipv4_rule_get_origin(*rule) < line_count);
	vec_for_each(rule, &set->ipv6)
		assert(rule->origin < line_count);
	for (enum family family = 0; family < FAMILIES; family++)
		vec_for_each(rule, &set->ranges[family])
			assert(rule->origin < line_count && rule->range.first < rule->range.last &&
			       rule->range.last <= get_family_max_address(family));
	vec_for_each(rule, &set->names) {
		assert(rule->origin < line_count);
		check_name(set, rule);
	}
	return set->ipv4.count + set->ipv6.count + set->ranges[IPV4].count +
	       set->ranges[IPV6].count + set->names.count;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct read_options options = { .allows = size % 5 == 0, .subdomains = size % 3 == 0 };
	__cleanup(rules_free) struct rules rules = {};
	autoclose int fd = memfd_create("list", 0);
	const struct list_info *list;
	size_t count;

	if (write_all(fd, data, size))
		abort();
	if (list_read(&rules, fd, "fuzz", &options))
		return 0;
	list = rules.lists.items;
	count = check_rules(&rules.block, list->lines) + check_rules(&rules.allow, list->lines);
	assert(count == list->entries);

	options.is_untrusted = true;
	options.force = size % 2;
	if (safety_apply(&rules, &(struct rules_mark){}, &options))
		return 0;
	/* A range that is split adds rules, and no rule is lost. */
	assert(check_rules(&rules.block, list->lines) + check_rules(&rules.allow, list->lines) +
		       check_rules(&rules.ignored, list->lines) >=
	       count);
	return 0;
}
