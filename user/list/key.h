/* Parses keys: an address, a CIDR, a range, a name or a wildcard name. */
#pragma once

#include "list/span.h"
#include "policy/key.h"

/* Parses the `length` bytes of `text`, which need no padding, into `key`. Returns 0 or -EINVAL. */
int key_parse(const char *text, size_t length, struct key *key);

/* Parses `text`, which is part of a list, into `key`. Returns nullptr or an error message. */
const char *key_parse_span(struct span text, struct key *key);

/* Like key_parse(), but returns true only for a single address. */
static inline bool key_parse_address(const char *text, size_t length, struct key *key)
{
	return !key_parse(text, length, key) && key->kind != KEY_NAME &&
	       range_is_single_address(key->range);
}
