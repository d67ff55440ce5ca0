/* Finds the SSH client that runs this command, from the environment. */
#include "instance/guard.h"
#include "kernel/process.h"
#include "list/key.h"

#define MAX_ANCESTORS 64

/* Parses the first word of `connection`, ignoring a zone such as %eth0. */
static bool parse_client(const char *connection, struct key *client)
{
	return key_parse_address(connection, strcspn(connection, " %"), client);
}

/* sudo clears the environment, so the ancestors' environments are searched too. */
bool guard_find_ssh_client(struct key *client)
{
	const char *connection = getenv("SSH_CONNECTION") ?: getenv("SSH_CLIENT");
	autofree char *variable = nullptr;
	pid_t pid = getppid();

	for (int i = 0; !connection && pid > 1 && i < MAX_ANCESTORS; i++) {
		connection = process_read_value(pid, "environ", '\0', "SSH_CONNECTION=", &variable);
		pid = process_get_parent(pid);
	}
	return connection && parse_client(connection, client);
}
