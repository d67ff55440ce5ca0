/* Parses IP addresses, networks and ranges. */
#pragma once

#include "list/span.h"
#include "policy/key.h"

/* Consumes one address from the start of `text` into `key`. Returns false if there is none. */
bool address_take(struct span *text, struct key *key);

/*
 * Consumes the prefix length, netmask, port or range end that may follow an address in `text`, and
 * applies it to `key`, which address_take() has filled. Returns nullptr or an error message.
 */
const char *address_take_suffix(struct span *text, struct key *key);

/* Returns whether `text` is an address that resolvers answer with to block a name. */
bool is_sinkhole_address(struct span text);

/* Returns whether `word`, valid or not, can only have been intended as an address. */
bool looks_like_address(struct span word);
