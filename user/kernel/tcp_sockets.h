/* The TCP sockets of this network namespace. */
#pragma once

#include "policy/key.h"
#include "util/vec.h"

struct tcp_socket {
	u64 inode;
	u128 remote_address;
	enum family family; /* IPV4 also for an IPv4-mapped address */
	u16 local_port;
};

struct tcp_sockets {
	VEC(struct tcp_socket) listeners;
	VEC(struct tcp_socket) connections; /* established ones, sorted by inode number */
};

int tcp_sockets_query(struct tcp_sockets *sockets);
/* Returns the established connection whose socket has the number `inode`, or nullptr. */
const struct tcp_socket *tcp_sockets_find_connection(const struct tcp_sockets *sockets, u64 inode);
void tcp_sockets_free(struct tcp_sockets *sockets);
