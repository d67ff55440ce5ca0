/*
 * Finds the clients that are logged in to OpenSSH. Its processes have titles such as "sshd: [net]"
 * or "sshd: alice [priv]", and only after authentication does one have a title without brackets:
 * "sshd: alice" or "sshd: alice@pts/0". Any user can set such a title, so it counts only for the
 * server's executable, and the address is that of a socket in a process of root.
 */
#include <sys/stat.h>

#include "instance/guard.h"
#include "kernel/process.h"
#include "kernel/tcp_sockets.h"

/* setproctitle() leaves this many bytes of the capacity unused when it truncates a title. */
constexpr size_t TITLE_RESERVED_BYTES = 3;

/* Since OpenSSH 9.8, connections are served by sshd-session. */
static bool starts_with_server_name(const char *text, const char *terminators)
{
	size_t length = strcspn(text, terminators);

	return (length == strlen("sshd") || length == strlen("sshd-session")) &&
	       !strncmp(text, "sshd-session", length);
}

static bool has_session_title(pid_t pid)
{
	autofree char *command_record = nullptr, *title_record = nullptr;
	const char *command = process_read_value(pid, "comm", '\n', "", &command_record);
	const char *title;

	/* Unlike comm, cmdline blocks while the process has its memory map locked. */
	if (!command || !starts_with_server_name(command, "\n"))
		return false;
	title = process_read_value(pid, "cmdline", '\0', "", &title_record);
	return title && starts_with_server_name(title, ":") && strstr(title, ": ") &&
	       !strstr(title, " [");
}

/* A truncated title may have lost its brackets. */
static bool has_complete_title(pid_t pid)
{
	autofree char *record = nullptr;
	const char *title = process_read_value(pid, "cmdline", '\0', "", &record);

	return title && strlen(title) + TITLE_RESERVED_BYTES < process_get_title_capacity(pid);
}

/* A user can start a set-user-ID program with any name, title and sockets. */
static bool runs_server_executable(pid_t pid)
{
	struct path path;
	mode_t mode = 0;
	int err = process_get_executable(pid, &path, &mode);

	if (err == -EACCES && process_is_root(pid))
		report_notice("cannot identify the SSH client of process %d without CAP_SYS_PTRACE",
			      pid);
	/* After an upgrade, the path ends in " (deleted)". */
	return !err && !(mode & S_ISUID) && starts_with_server_name(basename(path.text), " ");
}

/*
 * Returns the process of root that holds the connection of the session `pid`, or 0 if `pid` is no
 * session. The user's own process also holds the connections that the user forwards.
 */
static pid_t find_privileged_process(pid_t pid)
{
	pid_t privileged_pid;

	if (!has_session_title(pid))
		return 0;
	privileged_pid = process_is_root(pid) ? pid : process_get_parent(pid);
	/* In a container, the listener can be process 1, which adopts every orphan. */
	if (privileged_pid <= 1 || !process_is_root(privileged_pid) ||
	    !runs_server_executable(privileged_pid))
		return 0;
	return runs_server_executable(pid) && has_complete_title(pid) ? privileged_pid : 0;
}

static bool contains_inode(const u64_vec *inodes, u64 inode)
{
	vec_for_each(item, inodes)
		if (*item == inode)
			return true;
	return false;
}

/* Checks that `port` has a listener, and that none of its listeners is in `own_inodes`. */
static bool is_server_port(const struct tcp_sockets *sockets, const u64_vec *own_inodes, u16 port)
{
	bool has_listener = false;

	vec_for_each(listener, &sockets->listeners) {
		if (listener->local_port != port)
			continue;
		if (contains_inode(own_inodes, listener->inode))
			return false;
		has_listener = true;
	}
	return has_listener;
}

/*
 * Returns the client's connection among a process's `inodes`, or nullptr. The others are root's
 * forwarded connections, or go to a directory server. A session can outlive its listener.
 */
static const struct tcp_socket *find_client_connection(const struct tcp_sockets *sockets,
						       const u64_vec *inodes)
{
	const struct tcp_socket *previous = nullptr;
	bool is_ambiguous = false;

	vec_for_each(inode, inodes) {
		const struct tcp_socket *connection = tcp_sockets_find_connection(sockets, *inode);

		if (!connection)
			continue;
		if (is_server_port(sockets, inodes, connection->local_port))
			return connection;
		is_ambiguous |= previous && previous != connection;
		previous = connection;
	}
	return is_ambiguous ? nullptr : previous;
}

static int add_client(protected_host_vec *hosts, const struct tcp_sockets *sockets, pid_t pid)
{
	autovec u64_vec inodes = {};
	const struct tcp_socket *connection;

	TRY(process_list_sockets(pid, &inodes));
	connection = find_client_connection(sockets, &inodes);
	if (!connection)
		return 0;
	return protected_hosts_add(hosts, connection->family, connection->remote_address,
				   GUARD_SSH_SESSION);
}

int guard_find_ssh_sessions(protected_host_vec *hosts)
{
	__cleanup(tcp_sockets_free) struct tcp_sockets sockets = {};
	autovec u32_vec pids = {}, privileged_pids = {};
	size_t max_count = hosts->count + MAX_SSH_SESSION_HOSTS;

	TRY(processes_list(&pids));
	vec_for_each(pid, &pids) {
		pid_t privileged_pid = find_privileged_process(*pid);

		if (privileged_pid)
			TRY(vec_push(&privileged_pids, privileged_pid));
	}
	if (privileged_pids.count)
		TRY(tcp_sockets_query(&sockets));
	for (size_t i = 0; i < privileged_pids.count && hosts->count < max_count; i++)
		TRY(add_client(hosts, &sockets, privileged_pids.items[i]));
	return 0;
}
