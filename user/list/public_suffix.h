/* Recognises the names under which a registry delegates domains, such as co.uk. */
#pragma once

#include <stddef.h>

/*
 * Returns 1 if the normalised `name` is a top-level domain or in the ICANN section of the Public
 * Suffix List, 0 if not, or -errno. Lists block private suffixes such as duckdns.org on purpose.
 */
int is_public_suffix(const char *name, size_t length);
