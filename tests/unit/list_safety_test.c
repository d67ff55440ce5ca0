/* The coverage limits, and the entries that an untrusted list may not enforce. */
#include "list/source.h"
#include "list_helpers.h"

static const struct read_options local_file = {};
static const struct read_options untrusted = { .is_download = true, .is_untrusted = true };

static int read_text(struct rules *rules, const char *text, struct read_options options)
{
	autoclose int fd = memfd_create("list", 0);

	assert_int_equal(write_all(fd, text, strlen(text)), 0);
	return source_read(rules, fd, "test", &options);
}

/* `expected_error` is a substring of the message, or nullptr if the list must be accepted. */
static void assert_verdict(const char *text, struct read_options options,
			   const char *expected_error)
{
	__cleanup(rules_free) struct rules rules = {};
	int err = read_text(&rules, text, options);

	if (expected_error ? !err || !strstr(error_get_text(), expected_error) : err)
		fail_msg("%.80s: %s", text, err ? error_get_text() : "accepted");
}

/* Like assert_verdict(), for a line in `format` for every `step`th number up to `last`. */
static void assert_series_verdict(const char *format, u32 first, u32 last, u32 step,
				  const char *expected_error)
{
	autofree char *text = nullptr;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (u32 number = first; number <= last; number += step)
		fprintf(out, format, number);
	fclose(out);
	assert_verdict(text, local_file, expected_error);
}

/* `expected` has the block rules, and then the ignored rules with the prefix !. */
static void assert_rules(const char *text, struct read_options options, const char *expected)
{
	__cleanup(rules_free) struct rules rules = {};
	autofree char *actual = nullptr;
	size_t length;
	FILE *out = open_memstream(&actual, &length);

	assert_int_equal(read_text(&rules, text, options), 0);
	print_rules(out, "", &rules.block);
	print_rules(out, "!", &rules.ignored);
	fclose(out);
	assert_string_equal(actual + !!length, expected);
}

static void test_wide_entries(void **)
{
	static const char *const rejected[] = {
		"0.0.0.0/1",	 "0.0.0.1-255.255.255.255",
		"203.0.113.0/2", "8.0.0.0/5",
		"2000::/3",	 "2001:db8::/16",
		"2a00::/12",	 "::/1",
		"||com^",	 "*.net",
		"||*.org^",
	};

	for (size_t i = 0; i < ARRAY_SIZE(rejected); i++) {
		assert_verdict(rejected[i], local_file, "test:1: ");
		assert_verdict(rejected[i], (struct read_options){ .force = true }, nullptr);
		assert_verdict(rejected[i], (struct read_options){ .allows = true }, nullptr);
		assert_verdict(rejected[i],
			       (struct read_options){ .allows = true, .is_untrusted = true },
			       "would allow");
	}
	assert_verdict("28.0.0.0/6\n224.0.0.0/3\n::/3\n4000::/2\n8000::/1\n2410::/12\n*.zip\n|com^",
		       local_file, nullptr);
	assert_verdict("||ads.example^\n@@||com^\nadd s 0.0.0.0/0 nomatch", untrusted, nullptr);
}

static void test_merged_coverage(void **)
{
	assert_series_verdict("%u.0.0.0/8\n", 0, 255, 1, "100.0% of the routable IPv4");
	assert_series_verdict("%u.0.0.0/8\n", 192, 223, 1, "and the adjacent entries");
	assert_series_verdict("%1$u.0.0.0/9\n%1$u.128.0.0/10\n", 0, 255, 1,
			      "and the other entries");
	assert_series_verdict("%x::/17\n", 0x2000, 0x3fff, 1, nullptr);
	assert_series_verdict("%1$x::/17\n%1$x:8000::/17\n", 0x2000, 0x3fff, 1, "routable IPv6");
	assert_series_verdict("%u.0.0.0/8\n", 0, 200, 2, nullptr);
	assert_series_verdict("8.0.0.0/6 # %u\n", 0, 200, 1, nullptr);
}

static void test_only_exceptions(void **)
{
	assert_verdict("@@||ok.example^", (struct read_options){ .force = true }, "--allow");
	assert_verdict("@@||ok.example^", (struct read_options){ .allows = true }, nullptr);
	assert_verdict("# empty", local_file, nullptr);
}

static void test_local_addresses(void **)
{
	const char *text = "192.168.1.30\n192.0.2.1\nfd00::1\n10.1.0.0/16";
	const char *enforced = "192.168.1.30 192.0.2.1 fd00::1 10.1.0.0/16";

	assert_rules(text, untrusted, "192.0.2.1 !192.168.1.30 !fd00::1 !10.1.0.0/16");
	assert_rules(text, local_file, enforced);
	assert_rules(text, (struct read_options){ .is_untrusted = true, .block_local = true },
		     enforced);
	assert_rules("10.0.0.0/8\n224.0.0.0/3", untrusted, "10.0.0.0/8 224.0.0.0/3");
	assert_rules("9.255.255.255-10.0.0.0", untrusted, "9.255.255.255 !10.0.0.0");
	assert_rules("169.254.255.0-172.16.0.255", untrusted,
		     "169.255.0.0-172.15.255.255 !169.254.255.0/24 !172.16.0.0/24");
}

static void test_public_suffixes(void **)
{
	const char *text = "||co.uk^\n||duckdns.org^\ngov.uk\n*.zip\n||ads.example.co.uk^";

	assert_rules(text, untrusted, "*.duckdns.org gov.uk *.ads.example.co.uk !*.co.uk !*.zip");
	assert_rules(text, local_file, "*.co.uk *.duckdns.org gov.uk *.zip *.ads.example.co.uk");
	assert_rules("192.0.2.1\n*.in-addr.arpa", untrusted, "192.0.2.1 !*.in-addr.arpa");
	assert_rules("*.zip\n*.co.uk\nads.example", untrusted, "*.zip *.co.uk ads.example");
	assert_rules("*.home.arpa\na.example\nb.example", untrusted,
		     "a.example b.example !*.home.arpa");
}

static void test_earlier_lists_are_unaffected(void **)
{
	__cleanup(rules_free) struct rules rules = {};

	assert_int_equal(read_text(&rules, "10.0.0.1\n10.1.0.0/16\n::/0\n*.com",
				   (struct read_options){ .force = true }),
			 0);
	assert_int_equal(read_text(&rules, "192.0.2.1\n10.0.0.2", untrusted), 0);
	assert_int_equal(rules.block.ipv4.count, 2);
	assert_int_equal(rules.block.ranges[IPV4].count, 1);
	assert_int_equal(rules.block.names.count, 1);
	assert_int_equal(rules.ignored.ipv4.count, 1);
	assert_int_equal(ipv4_rule_get_origin(rules.ignored.ipv4.items[0]), 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_wide_entries),
		cmocka_unit_test(test_merged_coverage),
		cmocka_unit_test(test_only_exceptions),
		cmocka_unit_test(test_local_addresses),
		cmocka_unit_test(test_public_suffixes),
		cmocka_unit_test(test_earlier_lists_are_unaffected),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
