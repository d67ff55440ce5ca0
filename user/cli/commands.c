#include "cli/commands.h"

#include "util/file.h"

#define ANY SIZE_MAX
#define OPTIONS(...)                 \
	(const char *const[])        \
	{                            \
		__VA_ARGS__, nullptr \
	}
#define PARSING_OPTIONS "allow", "subdomains", "block-local", "strict", "trusted"
#define LOAD_OPTIONS PARSING_OPTIONS, "fpr", "filter", "dns-reply", "force"
#define MEMBER(member) offsetof(struct invocation, member)

const struct command commands[] = {
	{ "attach", attach_command, "IFACE [LIST...]", 1, ANY,
	  OPTIONS("mode", "egress", LOAD_OPTIONS, "name"), "load the lists, and start filtering" },
	{ "load", load_command, "LIST...", 1, ANY, OPTIONS(LOAD_OPTIONS, "name"),
	  "replace the lists, with no unfiltered moment" },
	{ "reload", reload_command, "", 0, 0, OPTIONS("force", "name"),
	  "read the same lists again" },
	{ "detach", detach_command, "[IFACE]", 0, 1, OPTIONS("force", "name"),
	  "stop on one interface, or on all" },
	{ "status", status_command, "", 0, 0, OPTIONS("json", "watch", "name"),
	  "show interfaces, lists, memory and counters" },
	{ "check", check_command, "KEY...", 1, ANY,
	  OPTIONS("list", PARSING_OPTIONS, "force", "json", "name"),
	  "show whether keys are blocked, and by which line" },
	{ "replay", replay_command, "CAPTURE [LIST...]", 1, ANY,
	  OPTIONS(LOAD_OPTIONS, "json", "name"), "show what would be dropped from a capture" },
	{ "add", add_command, "KEY...", 1, ANY, OPTIONS("ttl", "owner", "comment", "force", "name"),
	  "ban keys immediately, in addition to the lists" },
	{ "allow", allow_command, "KEY...", 1, ANY,
	  OPTIONS("ttl", "owner", "comment", "force", "name"),
	  "let keys pass, overriding all lists and bans" },
	{ "del", del_command, "KEY...", 1, ANY, OPTIONS("owner", "keep-allow", "force", "name"),
	  "delete entries made by add or allow" },
	{ "bans", bans_command, "", 0, 0, OPTIONS("json", "name"),
	  "list the live entries, with their remaining time" },
	{ "plan", plan_command, "--entries N --fpr P", 0, 0, OPTIONS("entries", "fpr", "json"),
	  "show the size of each kind of filter" },
	{ "compile", compile_command, "-o IMAGE LIST...", 1, ANY, OPTIONS("output", LOAD_OPTIONS),
	  "build an image to load on many hosts" },
	{ "log", log_command, "", 0, 0, OPTIONS("json", "name"), "stream drops as they happen" },
	{ "run", run_command, "", 0, 0, OPTIONS("config", "check", "name"),
	  "keep feeds up to date, and serve metrics" },
	{},
};

static const struct option_descriptor command_option_table[] = {
	{ "name", OPTION_TEXT, MEMBER(name), "NAME",
	  .summary = "the filter; by default \"default\"", .is_given_offset = MEMBER(has_name) },
	{ "json", OPTION_SWITCH, MEMBER(json), .summary = "print JSON" },
	{ "watch", OPTION_SWITCH, MEMBER(watch), .summary = "print again every second" },
	{ "ttl", OPTION_TEXT, MEMBER(ttl), "TIME",
	  .summary = "expire after this time, such as 90s, 10m or 7d" },
	{ "owner", OPTION_TEXT, MEMBER(owner), "NAME",
	  .summary = "act only on this owner's entries" },
	{ "comment", OPTION_TEXT, MEMBER(comment), "TEXT",
	  .summary = "store this text with each entry" },
	{ "keep-allow", OPTION_SWITCH, MEMBER(keep_allow),
	  .summary = "delete only the ban of a key" },
	{ "entries", OPTION_TEXT, MEMBER(entries), "N", .summary = "the number of keys" },
	{ "output", OPTION_TEXT, MEMBER(output), "IMAGE", "the file to write", .letter = 'o' },
	{ "config", OPTION_TEXT, MEMBER(config), "FILE",
	  .summary = "read this file instead of " ETC_ROOT "/NAME.conf" },
	{ "check", OPTION_SWITCH, MEMBER(check), .summary = "check the configuration, and exit" },
	{ "help", OPTION_SWITCH, .summary = "show this help", .letter = 'h' },
	{ "version", OPTION_SWITCH, .summary = "show the version", .letter = 'V' },
	{},
};

const struct option_table option_tables[OPTION_TABLE_COUNT] = {
	{ load_option_table, MEMBER(load) },
	{ attach_option_table, MEMBER(attach) },
	{ command_option_table, 0 },
};
