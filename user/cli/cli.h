/* A parsed command line, and the commands that take one. Each has a row in commands.c. */
#pragma once

#include "instance/options.h"

#define EXIT_ERROR 2

struct invocation {
	char **operands;
	size_t operand_count;
	struct load_options load;
	struct attach_options attach;

	const char *name; /* of the instance */
	bool has_name;
	bool json;
	bool watch;
	bool check;
	bool keep_allow;
	const char *ttl;
	const char *owner;
	const char *comment;
	const char *entries;
	const char *output;
	const char *config;
};

/* Each returns its exit status, or -errno for main() to report. */
int attach_command(struct invocation *invocation);
int load_command(struct invocation *invocation);
int reload_command(struct invocation *invocation);
int detach_command(struct invocation *invocation);
int status_command(struct invocation *invocation);
int check_command(struct invocation *invocation);
int replay_command(struct invocation *invocation);
int add_command(struct invocation *invocation);
int allow_command(struct invocation *invocation);
int del_command(struct invocation *invocation);
int bans_command(struct invocation *invocation);
int plan_command(struct invocation *invocation);
int compile_command(struct invocation *invocation);
int log_command(struct invocation *invocation);
int run_command(struct invocation *invocation);

/* Appends the operands from `first_index` on to invocation->load.lists. */
int add_list_operands(struct invocation *invocation, size_t first_index);
