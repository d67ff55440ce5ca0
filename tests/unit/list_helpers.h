/* Reads a list from memory, and formats the result as text for tests to compare. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#include "list/read.h"
#include "util/file.h"

/* cmocka defines its own fail() macro. */
#undef fail
#include <cmocka.h>

static inline int read_list_bytes(struct rules *rules, const void *bytes, size_t size,
				  struct read_options options)
{
	autoclose int fd = memfd_create("list", 0);

	assert_int_equal(write_all(fd, bytes, size), 0);
	return list_read(rules, fd, "test", &options);
}

static inline void print_range(FILE *out, const char *marker, enum family family,
			       struct range range)
{
	fprintf(out, " %s%s", marker, range_to_text(family, range));
}

static inline void print_rules(FILE *out, const char *marker, const struct rule_set *set)
{
	static const char *const scopes[] = {
		[SCOPE_SELF] = "", [SCOPE_SUBDOMAINS] = "below:", [SCOPE_SUBTREE] = "*."
	};

	vec_for_each(rule, &set->ipv4)
		print_range(out, marker, IPV4,
			    range_from_prefix(IPV4, ipv4_rule_get_address(*rule), 32));
	vec_for_each(rule, &set->ipv6)
		print_range(out, marker, IPV6, range_from_prefix(IPV6, rule->address, 128));
	for (enum family family = 0; family < FAMILIES; family++)
		vec_for_each(rule, &set->ranges[family])
			print_range(out, marker, family, rule->range);
	vec_for_each(rule, &set->names)
		fprintf(out, " %s%s%.*s", marker, scopes[rule->scope], rule->length,
			set->name_text.items + rule->text);
}

/*
 * Returns an allocated string: the block rules, the allow rules with the prefix @@, and one word
 * for each skipped or unreadable line. If reading fails, returns "error: " and the message.
 */
static inline char *read_and_describe(const void *bytes, size_t size, struct read_options options)
{
	__cleanup(rules_free) struct rules rules = {};
	autofree char *text = nullptr;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (read_list_bytes(&rules, bytes, size, options)) {
		fprintf(out, " error: %s", error_get_text());
	} else {
		print_rules(out, "", &rules.block);
		print_rules(out, "@@", &rules.allow);
		for (u64 i = 0; i < rules.lists.items->skipped; i++)
			fputs(" skipped", out);
		for (u64 i = 0; i < rules.lists.items->unreadable; i++)
			fputs(" unreadable", out);
	}
	fclose(out);
	return strdup(text + !!length);
}

/* `expected` is the output of read_and_describe(), or "error: " and a substring of the message. */
static inline void assert_bytes_result(const void *bytes, size_t size, struct read_options options,
				       const char *expected)
{
	autofree char *actual = read_and_describe(bytes, size, options);
	const char *expected_error = strstr(expected, "error: ");

	if (expected_error ?
		    !strstr(actual, "error: ") || !strstr(actual, strchr(expected_error, ' ') + 1) :
		    !streq(actual, expected))
		fail_msg("\n%.*s\n  actual: %.400s\nexpected: %s", (int)min(size, 400),
			 (const char *)bytes, actual, expected);
}

static inline void assert_text_result(const char *text, const char *expected)
{
	assert_bytes_result(text, strlen(text), (struct read_options){}, expected);
}
