/* The DNS servers that this host uses, from the files of libc and of local stub resolvers. */
#pragma once

#include "policy/lockout.h"

#define RESOLVER_FILES 14
/* The files and directories that resolvers_query() reads. They need not exist. */
extern const char *const resolver_files[RESOLVER_FILES];

/* Appends the address of each server to `hosts`. */
int resolvers_query(protected_host_vec *hosts);
