/* The tables of commands and options, for the argument parser and the help text. */
#pragma once

#include "cli/cli.h"

struct command {
	const char *name; /* nullptr ends the table */
	int (*run)(struct invocation *invocation);
	const char *operands;
	size_t min_operands, max_operands;
	const char *const *option_names; /* in the order of the help text; it ends with nullptr */
	const char *summary;
};

struct option_table {
	const struct option_descriptor *options;
	size_t target_offset; /* in struct invocation, of the struct that the options describe */
};

#define OPTION_TABLE_COUNT 3

extern const struct command commands[];
extern const struct option_table option_tables[OPTION_TABLE_COUNT];

/* Sets `command` to nullptr, and returns 0, if it has answered --help or --version. */
int parse_arguments(int argc, char **argv, struct invocation *invocation,
		    const struct command **command);
/* Prints the help of `command`, or the overview for nullptr. */
void print_help(const struct command *command);
