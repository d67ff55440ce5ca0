#include "kernel/tcp_sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "util/text_file.h"

/* `text` is the address as hexadecimal 32-bit words, each printed in host byte order. */
static void set_remote_address(struct tcp_socket *socket, const char *text)
{
	struct in6_addr address = {};
	u32 *words = address.s6_addr32;

	/* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote it. */
	if (sscanf(text, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]) == 1)
		socket->family = IPV4;
	else if (IN6_IS_ADDR_V4MAPPED(&address))
		socket->family = IPV4, words += 3;
	else
		socket->family = IPV6;
	socket->remote_address = address_from_bytes(socket->family, words);
}

static int add_socket(struct tcp_sockets *sockets, const char *line)
{
	struct tcp_socket socket = {};
	char remote_address[33];
	unsigned long long inode;
	unsigned int state;

	/* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote it. */
	if (sscanf(line, "%*s %*[0-9A-F]:%hx %32[0-9A-F]:%*x %x %*s %*s %*s %*s %*s %llu",
		   &socket.local_port, remote_address, &state, &inode) != 4)
		return 0;
	socket.inode = inode;
	set_remote_address(&socket, remote_address);
	if (state == TCP_LISTEN)
		return vec_push(&sockets->listeners, socket);
	return state == TCP_ESTABLISHED ? vec_push(&sockets->connections, socket) : 0;
}

/* Unlike sock_diag, these files need no kernel module. */
static int read_socket_table(struct tcp_sockets *sockets, const char *path)
{
	autofile FILE *file = fopen(path, "re");
	autofree char *line = nullptr;

	if (!file && errno == ENOENT) /* IPv6 is disabled */
		return 0;
	for (size_t size = 0; file && getline(&line, &size, file) > 0;)
		TRY(add_socket(sockets, line));
	return file && feof(file) ? 0 : fail(-errno, "cannot read %s: %m", path);
}

static int compare_inodes(const void *a, const void *b)
{
	const struct tcp_socket *left = a, *right = b;

	return (left->inode > right->inode) - (left->inode < right->inode);
}

int tcp_sockets_query(struct tcp_sockets *sockets)
{
	TRY(read_socket_table(sockets, "/proc/thread-self/net/tcp"));
	TRY(read_socket_table(sockets, "/proc/thread-self/net/tcp6"));
	if (sockets->connections.count)
		qsort(sockets->connections.items, sockets->connections.count,
		      sizeof(struct tcp_socket), compare_inodes);
	return 0;
}

const struct tcp_socket *tcp_sockets_find_connection(const struct tcp_sockets *sockets, u64 inode)
{
	if (!sockets->connections.count)
		return nullptr;
	return bsearch(&(struct tcp_socket){ .inode = inode }, sockets->connections.items,
		       sockets->connections.count, sizeof(struct tcp_socket), compare_inodes);
}

void tcp_sockets_free(struct tcp_sockets *sockets)
{
	vec_free(&sockets->listeners);
	vec_free(&sockets->connections);
}
