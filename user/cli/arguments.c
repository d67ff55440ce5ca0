/* Parses the command line into an invocation. */
#include <getopt.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/suggestion.h"
#include "feed/feed.h"

/* getopt_long() returns this plus the index of a long option. */
#define FIRST_LONG_CODE 256

struct cli_option {
	const struct option_descriptor *descriptor;
	size_t target_offset;
	const char *value;
};

typedef VEC(struct cli_option) cli_option_vec;

static int collect_known_options(cli_option_vec *known)
{
	for (const struct option_table *table = option_tables;
	     table < option_tables + OPTION_TABLE_COUNT; table++)
		for (const struct option_descriptor *option = table->options; option->name;
		     option++)
			TRY(vec_push(known,
				     (struct cli_option){ option,
							  .target_offset = table->target_offset }));
	return 0;
}

static struct cli_option *find_by_code(const cli_option_vec *known, int code)
{
	vec_for_each(option, known)
		if (code && (code == option->descriptor->letter ||
			     code == FIRST_LONG_CODE + (option - known->items)))
			return option;
	return nullptr;
}

/* Returns `word` for a message: a URL may contain a password, and so may an option's value. */
static const char *redact_word(struct path *buffer, const char *word)
{
	return is_feed_url(word) ? feed_format_label(buffer, word) :
				   path_format(buffer, "%.*s", (int)strcspn(word, "="), word);
}

static int fail_unknown_option(const cli_option_vec *known, const char *word)
{
	struct suggestion suggestion = { .word = word + strspn(word, "-") };

	vec_for_each(option, known)
		suggestion_consider(&suggestion, option->descriptor->name);
	if (suggestion.best)
		return fail(-EINVAL, "unknown option %s; did you mean --%s?", word,
			    suggestion.best);
	return fail(-EINVAL, "unknown option %s; see `bloomwall --help`", word);
}

/* Appends the option for which getopt_long() has just returned `code`. */
static int add_option(cli_option_vec *given, const cli_option_vec *known, int code, char **argv)
{
	int option_code = code == ':' || code == '?' ? optopt : code;
	struct cli_option *option = find_by_code(known, option_code);
	bool is_short = option_code && option_code < FIRST_LONG_CODE;
	struct path word;

	if (is_short && !option)
		return fail(-EINVAL, "unknown option -%c; see `bloomwall --help`", option_code);
	if (!is_short) {
		/* getopt_long() accepts abbreviations, so `--for` would mean --force. */
		redact_word(&word, argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)]);
		if (!option || !streq(word.text + strlen("--"), option->descriptor->name))
			return fail_unknown_option(known, word.text);
	}
	if (code == ':')
		return fail(-EINVAL, "--%s needs a value: --%s %s", option->descriptor->name,
			    option->descriptor->name, option->descriptor->value_name);
	if (code == '?')
		return fail(-EINVAL, "--%s takes no value", option->descriptor->name);
	option->value = optarg;
	return vec_push(given, *option);
}

static int collect_given_options(int argc, char **argv, cli_option_vec *given)
{
	autovec VEC(struct option) long_options = {};
	autovec cli_option_vec known = {};

	TRY(collect_known_options(&known));
	vec_for_each(option, &known)
		TRY(vec_push(&long_options,
			     (struct option){ option->descriptor->name,
					      !!option->descriptor->value_name, nullptr,
					      FIRST_LONG_CODE + (int)(option - known.items) }));
	TRY(vec_push(&long_options, (struct option){}));
	opterr = 0;
	for (int code;
	     (code = getopt_long(argc, argv, ":ho:V", long_options.items, nullptr)) != -1;)
		TRY(add_option(given, &known, code, argv));
	return 0;
}

static bool has_option(const cli_option_vec *given, const char *name)
{
	vec_for_each(option, given)
		if (streq(option->descriptor->name, name))
			return true;
	return false;
}

static bool accepts_option(const struct command *command, const char *name)
{
	for (const char *const *accepted = command->option_names; *accepted; accepted++)
		if (streq(*accepted, name))
			return true;
	/* --name is harmless where it has no effect, and scripts pass it to every command. */
	return streq(name, "name");
}

static int fill_invocation(struct invocation *invocation, const struct command *command,
			   const cli_option_vec *given)
{
	vec_for_each(option, given) {
		if (!accepts_option(command, option->descriptor->name))
			return fail(-EINVAL, "%s takes no --%s; see `bloomwall %s --help`",
				    command->name, option->descriptor->name, command->name);
		TRY(option_set(option->descriptor, (char *)invocation + option->target_offset, "--",
			       option->value));
	}
	if (invocation->operand_count < command->min_operands ||
	    invocation->operand_count > command->max_operands)
		return fail(-EINVAL, "too %s operands; usage: bloomwall %s %s",
			    invocation->operand_count < command->min_operands ? "few" : "many",
			    command->name, command->operands);
	return 0;
}

static const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; name && command->name; command++)
		if (streq(command->name, name))
			return command;
	return nullptr;
}

static int fail_unknown_command(const char *name)
{
	struct suggestion suggestion = { .word = name };
	struct path word;

	for (const struct command *command = commands; command->name; command++)
		suggestion_consider(&suggestion, command->name);
	if (suggestion.best)
		return fail(-EINVAL, "unknown command \"%s\"; did you mean %s?", name,
			    suggestion.best);
	return fail(-EINVAL, "unknown command \"%s\"; see `bloomwall --help`",
		    redact_word(&word, name));
}

int parse_arguments(int argc, char **argv, struct invocation *invocation,
		    const struct command **command)
{
	autovec cli_option_vec given = {};
	const char *name;

	*command = nullptr;
	TRY(collect_given_options(argc, argv, &given));
	name = argv[optind];
	if (has_option(&given, "version")) {
		puts("bloomwall " VERSION);
		return 0;
	}
	if (has_option(&given, "help") || (name && streq(name, "help"))) {
		print_help(find_command(name) ?: find_command(name ? argv[optind + 1] : nullptr));
		return 0;
	}
	if (!name)
		return fail(-EINVAL, "missing command; see `bloomwall --help`");
	*command = find_command(name);
	if (!*command)
		return fail_unknown_command(name);
	invocation->operands = argv + optind + 1;
	invocation->operand_count = argc - optind - 1;
	return fill_invocation(invocation, *command, &given);
}

int add_list_operands(struct invocation *invocation, size_t first_index)
{
	for (size_t i = first_index; i < invocation->operand_count; i++)
		TRY(strings_add(&invocation->load.lists, invocation->operands[i]));
	return 0;
}
