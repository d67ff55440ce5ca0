#include <stdio.h>

#include "cli/commands.h"
#include "util/file.h"

static void print_option(const char *name)
{
	for (size_t i = 0; i < OPTION_TABLE_COUNT; i++) {
		const struct option_descriptor *option =
			option_find(option_tables[i].options, name);

		if (option)
			printf("  %-3s %-18s %s\n",
			       option->letter ? pathf("-%c,", option->letter) : "",
			       pathf("--%s %s", option->name, option->value_name ?: ""),
			       option->summary);
	}
}

static void print_options(const char *const *names)
{
	puts("\nOptions:");
	for (; *names; names++)
		print_option(*names);
	print_option("help");
	print_option("version");
}

void print_help(const struct command *command)
{
	if (command) {
		printf("Usage: bloomwall %s [OPTION...] %s\n  %s\n", command->name,
		       command->operands, command->summary);
		print_options(command->option_names);
	} else {
		puts("Usage: bloomwall COMMAND [OPTION...]\n  enforce blocklists in "
		     "XDP\n\nCommands:");
		for (command = commands; command->name; command++)
			printf("  %-26s %s\n", pathf("%s %s", command->name, command->operands),
			       command->summary);
		print_options((const char *const[]){ "name", nullptr });
	}
	puts("\nA LIST is a file, -, a directory, an image or an http(s) URL. A KEY is an address, "
	     "a\n"
	     "CIDR, a range or a hostname. See `bloomwall COMMAND --help` and bloomwall(8).");
}
