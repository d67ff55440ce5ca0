/* The result for each line format, with any line ending, indentation and letter case. */
#include <ctype.h>

#include "list_helpers.h"

struct example {
	const char *text;
	const char *expected;
};

static const struct example address_examples[] = {
	{ "203.0.113.7\n203.0.113.0/24\n2001:DB8::/32",
	  "203.0.113.7 203.0.113.0/24 2001:db8::/32" },
	{ "203.0.113.7\t10\n203.0.113.8 # note\n203.0.113.0/24 ; SBL1",
	  "203.0.113.7 203.0.113.8 203.0.113.0/24" },
	{ "203.000.113.010\n198.051.100.020", "203.0.113.10 198.51.100.20" },
	{ "203.0.113.77/24\n203.0.113.0/255.255.255.0", "203.0.113.0/24 203.0.113.0/24" },
	{ "198.51.100.0/23\n198.51.101.0/24", "198.51.100.0/23 198.51.101.0/24" },
	{ "203.0.113.7:8080\n[2001:db8::1]:443\n::ffff:203.0.113.8",
	  "203.0.113.7 203.0.113.8 2001:db8::1" },
	{ "::ffff:0:0/96", "::ffff:0.0.0.0/96" },
	{ "203.0.113.5-203.0.113.9", "203.0.113.5-203.0.113.9" },
	{ "203.0.113.5 \u2013 203.0.113.9", "203.0.113.5-203.0.113.9" },
	{ "2001:db8::5 - 2001:db8::9", "2001:db8::5-2001:db8::9" },
	{ "Start\tEnd\tNetblock\tAttacks\n203.0.113.0\t203.0.113.255\t24\t340", "203.0.113.0/24" },
	{ "203.0.113.0\t203.0.113.255\t24\t340\tEXAMPLE\tUS", "203.0.113.0/24" },
	{ "Some, label #3:203.0.113.5-203.0.113.9", "203.0.113.5-203.0.113.9" },
	{ "192.0.2.1 is bad:203.0.113.5-203.0.113.9", "203.0.113.5-203.0.113.9" },
	{ "#1 Hosting:203.0.113.5-203.0.113.9", "" },
	{ "203.0.113.5 - 203.0.113.9 , 000 , label\n192.0.2.1 - 192.0.2.9 , 128 , friend",
	  "203.0.113.5-203.0.113.9 skipped" },
	{ "create s hash:net family inet\nadd s 203.0.113.7 timeout 60\nadd s 203.0.113.8 "
	  "nomatch\nadd s 203.0.113.9,tcp:80",
	  "203.0.113.7 @@203.0.113.8 skipped" },
	{ "203.0.113.7 scanner.example", "203.0.113.7" },
	{ "203.0.113.7,US\n0.0.0.0,ZZ\n203.0.113.8 scanner\n127.0.0.1 bogon",
	  "203.0.113.7 203.0.113.8 unreadable unreadable" },
	{ "0.0.0.0 a.example # at: 203.0.113.5-203.0.113.9", "a.example" },
	{ "a.example #3:203.0.113.5-203.0.113.9", "203.0.113.5-203.0.113.9" },
	{ "203.0.113.7#note\n203.0.113.8 ## note", "203.0.113.7 203.0.113.8" },
	{}
};

static const struct example table_examples[] = {
	{ "{\"cidr\":\"203.0.113.0/"
	  "24\",\"sblid\":\"SBL1\"}\n{\"type\":\"metadata\",\"records\":1,\"terms\":\"https://"
	  "example.com/\"}",
	  "203.0.113.0/24" },
	{ "{\n\"syncToken\": \"1\",\n\"prefixes\": [\n{\n\"ip_prefix\": "
	  "\"203.0.113.0/24\",\n\"region\": \"a\"\n}\n],\n\"ipv6_prefixes\": [{\"ipv6_prefix\": "
	  "\"2001:db8::\\/32\"}]\n}",
	  "203.0.113.0/24 2001:db8::/32" },
	{ "[\"203.0.113.7\", \"a.example\"]", "203.0.113.7 a.example" },
	{ "{\"prefixes\": []}", "" },
	{ "{\"prefixes\": [\n{\"ip_prefix\": \"203.0.113.0/24\"},",
	  "error: the JSON is truncated" },
	{ "\"seen\",\"dst_ip\",\"port\"\n\"2021-01-17 07:30\",\"203.0.113.7\",\"443\"",
	  "203.0.113.7" },
	{ "note;domain\n\"a;b\";a.example\n;b.example", "a.example b.example" },
	{ "note,ip\n\"two\nlines\",203.0.113.7\nplain,203.0.113.8", "203.0.113.7 203.0.113.8" },
	{ "# seen,ip,port\n2021-01-17,203.0.113.7,443", "203.0.113.7" },
	{ "start_ip,end_ip\n203.0.113.5,203.0.113.9", "203.0.113.5-203.0.113.9" },
	{ "network,prefix\n203.0.113.0,24", "error: in a separate column" },
	{ "network,prefix\n203.0.113.0/24,24", "203.0.113.0/24" },
	{ "{\"allowed_ips\": [\"192.0.2.1\"], \"blocked_ips\": [\"203.0.113.7\"]}",
	  "203.0.113.7 unreadable" },
	{ "{\"ipv4\": [\"203.0.113.7\"], \"web\": [\"192.0.2.1\"]}", "203.0.113.7 unreadable" },
	{ "src_ip,dst_ip\n203.0.113.7,192.0.2.1", "error: each contain addresses or names" },
	{}
};

static const struct example name_examples[] = {
	{ "ads.example.com\nADS.Example.com.\nb\u00fccher.example\n_x.example.com",
	  "ads.example.com ads.example.com xn--bcher-kva.example _x.example.com" },
	{ "0.0.0.0 a.example b.example # note", "a.example b.example" },
	{ "127.0.0.1 a.example\n:: b.example\n::1\tc.example", "a.example b.example c.example" },
	{ "127.0.0.1 localhost\n255.255.255.255 broadcasthost\nfe80::1%lo0 localhost\nff02::1 "
	  "ip6-allnodes\n0.0.0.0 0.0.0.0",
	  "" },
	{ "192.168.1.5 nas.example\n0.0.0.0 a.example\n0.0.0.0 localhost.localdomain",
	  "a.example skipped" },
	{ "*.a.example\n.b.example\n||c.example^\n||d.example^$all\n||e.example^$important",
	  "*.a.example *.b.example *.c.example *.d.example *.e.example" },
	{ ".a.example\n.b.example.\n*.c.example.", "*.a.example *.c.example skipped" },
	{ "||a.example\n||b.example.\n||203.0.113.7\n@@||ok.a.example",
	  "203.0.113.7 *.a.example @@*.ok.a.example skipped" },
	{ "server=/a.example/#\nserver=/b.example/#\naddress=/c.example/#",
	  "*.c.example @@*.a.example @@*.b.example" },
	{ "local-zone: \"ok.example.\" always_transparent", "@@*.ok.example" },
	{ "local-data: \"a.example. A 0.0.0.0\"\nlocal-data: \"b.example. A 192.0.2.1\"",
	  "a.example skipped" },
	{ "*.zip\n||mov^", "*.zip *.mov" },
	{ "[Adblock Plus 2.0]\n! Title: x\n@@||ok.example^\n@@||fine.example^",
	  "@@*.ok.example @@*.fine.example" },
	{ "||a.example^\n||203.0.113.7^", "203.0.113.7 *.a.example" },
	{ "||a.example^$badfilter\n||b.example^\n||a.example^\n||a.example^$all",
	  "*.b.example *.a.example skipped" },
	{ "address=/a.example/0.0.0.0\nserver=/b.example/\nlocal=/c.example/d.example/",
	  "*.a.example *.b.example *.c.example *.d.example" },
	{ "server:\nlocal-zone: \"a.example.\" always_nxdomain\nlocal-zone: \"b.example.\" "
	  "always_null\nlocal-zone: \"c.example\" refuse\nlocal-zone: d.example static",
	  "*.a.example *.b.example *.c.example *.d.example" },
	{ "$TTL 30\n@ IN SOA a. b. (\n 1 2 3\n 4 5 )\n  NS localhost.\na.example CNAME "
	  ".\n*.a.example CNAME .\nok.example CNAME rpz-passthru.",
	  "a.example below:a.example @@ok.example" },
	{ "a.example CNAME .\n32.7.113.0.203.rpz-ip CNAME .", "a.example skipped" },
	{ "$ORIGIN rpz.test.\na.example CNAME .\nb.example.rpz.test. CNAME .",
	  "a.example b.example" },
	{ "https://a.example/\nhttps://b.example/\nhttps://c.example/bad.exe",
	  "a.example b.example skipped" },
	{ "# only\n; comments\n\n", "" },
	{}
};

static const char *const skipped_lines[] = { "||example.com/path",
					     "||files.example/a/b.exe$all",
					     "||example.com^$third-party",
					     "||example.com^$denyallow=a.example",
					     "news.example##.sidebar",
					     "a.example,~b.example##.ad",
					     "a.example,b.*#@#.ad",
					     "203.0.113.7##.ad",
					     "203.0.113.7,a.example##.ad",
					     ".a.b.",
					     "||word",
					     "||203.0.113.",
					     "||203.0.113.0/24",
					     "||a.example:8080",
					     "/regex/",
					     "||ad*.example^",
					     "||prefix.",
					     "||prefix.^",
					     "address=/example.com/192.0.2.1",
					     "server=/example.com/192.0.2.53",
					     "local-zone: \"example.com.\" transparent",
					     "example.com CNAME garden.example.",
					     "https://example.com/bad.exe",
					     nullptr };

static const char *const unreadable_lines[] = { "1.2.3",
						"1.2.3.256",
						"1.2.3.4.5",
						"203.0.113.0/33",
						"203.0.113.0/",
						"203.0.113.0/024x",
						"203.0.113.0 /24",
						"203.0.113.0/255.0.255.0",
						"203.0.113.9-203.0.113.5",
						"203.0.113.5-2001:db8::1",
						"203.0.113.7 203.0.113.8",
						"203.0.113.5 to 203.0.113.9",
						"2001:db8::/129",
						"2001:db8:::1",
						"com",
						"Blocklist",
						"online",
						"a..example",
						"example.org blocklist",
						nullptr };

/* Checks `example` with `file_prefix` before it, `line_end` after each line, and `upper_case`. */
static void assert_reformatted_result(const struct example *example, const char *file_prefix,
				      const char *line_end, bool upper_case)
{
	autofree char *text = nullptr;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs(file_prefix, out);
	for (const char *c = example->text; *c; c++)
		if (*c == '\n')
			fputs(line_end, out);
		else
			fputc(upper_case ? toupper((u8)*c) : *c, out);
	fputs(line_end, out);
	fclose(out);
	assert_text_result(text, example->expected);
}

static void test_examples(void **state)
{
	for (const struct example *example = *state; example->text; example++) {
		assert_text_result(example->text, example->expected);
		assert_reformatted_result(example, "", "\n", true);
		assert_reformatted_result(example, "\ufeff", "\r\n", false);
		assert_reformatted_result(example, "", "\r", false);
		assert_reformatted_result(example, "\n# Title\n  ", " \n\n  ", false);
	}
}

/* Puts each line after an address and after a name, so that both fast paths see it first. */
static void assert_result_after_entries(const char *const *lines, const char *result)
{
	for (; *lines; lines++) {
		char text[256], expected[64];

		snprintf(text, sizeof(text), "192.0.2.1\n%s\n||a.example^\n%s\n", *lines, *lines);
		snprintf(expected, sizeof(expected), "192.0.2.1 *.a.example %s %s", result, result);
		assert_text_result(text, expected);
	}
}

static void test_skipped_lines(void **)
{
	assert_result_after_entries(skipped_lines, "skipped");
}

static void test_unreadable_lines(void **)
{
	assert_result_after_entries(unreadable_lines, "unreadable");
}

/* A blank line ends the fast path, so the line after it goes to the formats. */
static void test_fast_path_agrees_with_formats(void **)
{
	static const char *const fragments[] = { "198.51.100.7",
						 "198.51.100.200",
						 "/",
						 "/0",
						 "/24",
						 "/32",
						 "3",
						 ":",
						 ":65535",
						 ":65536",
						 ":80",
						 "-",
						 "-198.51.100.200",
						 " ",
						 "\t",
						 " #",
						 " ;",
						 ",",
						 ";",
						 "200",
						 "a.example",
						 "." };

	srandom(1);
	for (int iteration = 0; iteration < 3000; iteration++) {
		char line[128], text[256], *end = stpcpy(line, fragments[random() % 2]);
		autofree char *fast_result = nullptr, *general_result = nullptr;

		for (long count = random() % 5; count; count--)
			end = stpcpy(end, fragments[random() % ARRAY_SIZE(fragments)]);
		fast_result = read_and_describe(text, sprintf(text, "192.0.2.1\n%s\n", line),
						(struct read_options){});
		general_result = read_and_describe(text, sprintf(text, "192.0.2.1\n\n%s\n", line),
						   (struct read_options){});
		if (!strstr(general_result, "error: ") && !streq(fast_result, general_result))
			fail_msg("%s: the fast path gives %s, but the formats give %s", line,
				 fast_result, general_result);
	}
}

static void test_options(void **)
{
	const char text[] = "a.example\nb.example\n192.0.2.1\noops\n";

	assert_bytes_result(text, strlen(text), (struct read_options){ .subdomains = true },
			    "192.0.2.1 *.a.example *.b.example unreadable");
	assert_bytes_result(text, strlen(text), (struct read_options){ .allows = true },
			    "@@192.0.2.1 @@a.example @@b.example unreadable");
	assert_bytes_result(text, strlen(text), (struct read_options){ .strict = true },
			    "error: test:4: ");
}

/* Names are checked in blocks, so this covers each length and dot offset. */
static void test_name_lengths(void **)
{
	for (size_t length = 3; length <= MAX_NAME_TEXT + 1; length++) {
		for (size_t label = 1; label <= 64 && label + 1 < length;
		     label += label < 60 ? 3 : 1) {
			char name[MAX_NAME_TEXT + 2] = "";

			for (size_t i = 0; i < length; i++)
				name[i] = i % (label + 1) == label && i + 1 < length ? '.' : 'a';
			if (length > MAX_NAME_TEXT)
				assert_text_result(name, "error: longer than 253");
			else if (label > 63 || strlen(strrchr(name, '.') + 1) > 63)
				assert_text_result(name, "error: longer than 63");
			else
				assert_text_result(name, name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		{ "addresses", test_examples, .initial_state = (void *)address_examples },
		{ "tables", test_examples, .initial_state = (void *)table_examples },
		{ "names", test_examples, .initial_state = (void *)name_examples },
		cmocka_unit_test(test_skipped_lines),
		cmocka_unit_test(test_unreadable_lines),
		cmocka_unit_test(test_fast_path_agrees_with_formats),
		cmocka_unit_test(test_options),
		cmocka_unit_test(test_name_lengths),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
