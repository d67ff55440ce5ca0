#include <fcntl.h>
#include <sys/resource.h>

#include "cli/commands.h"
#include "cli/output.h"

/* A map would get the descriptor of a closed standard stream, and libbpf treats 0 as "none". */
static void open_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && errno == EBADF)
			open("/dev/null", O_RDWR);
}

/* libxdp 1.3 leaks a descriptor for each dispatcher that it reads. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int run_command_line(int argc, char **argv, struct invocation *invocation)
{
	const struct command *command;
	int exit_status = 0;

	TRY(parse_arguments(argc, argv, invocation, &command));
	if (command)
		exit_status = TRY(command->run(invocation));
	TRY(flush_output());
	return exit_status;
}

int main(int argc, char **argv)
{
	struct invocation invocation = { .name = "default" };
	int result;

	open_standard_streams();
	raise_descriptor_limit();
	setvbuf(stderr, nullptr, _IOLBF, 0);
	messages_set_sink(print_message);
	result = run_command_line(argc, argv, &invocation);
	load_options_free(&invocation.load);
	clear_progress();
	if (result >= 0)
		return result;
	print_message(MESSAGE_NOTICE, error_get_text());
	return EXIT_ERROR;
}
