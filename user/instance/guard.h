/* The part of the lock-out guard that inspects this host. policy/lockout.h has the rest. */
#pragma once

#include "instance/resolvers.h"
#include "kernel/gateways.h"
#include "policy/policy.h"

/* Appends the default gateways and the DNS resolvers to `hosts`. */
int guard_find_protected_hosts(protected_host_vec *hosts, enum route_search search);
/* Sets `client` to the SSH client that runs this command, also through sudo. False if there is
 * none. */
bool guard_find_ssh_client(struct key *client);

constexpr size_t MAX_SSH_SESSION_HOSTS = 256;
/*
 * Appends, with GUARD_SSH_SESSION, the addresses of the clients that are logged in to OpenSSH in
 * this network namespace, up to MAX_SSH_SESSION_HOSTS. It reads a file for each process, and needs
 * CAP_SYS_PTRACE.
 */
int guard_find_ssh_sessions(protected_host_vec *hosts);

/* These return -ECANCELED, with a message that names the rule, if the check fails. */

/* Checks that `policy` does not block `client`. */
int guard_check_client(const struct policy *policy, const struct key *client);
/* Checks that `policy` and the journal of the instance do not block the SSH client, if any. */
int guard_check_ssh_client(const char *instance_name, const struct policy *policy);
