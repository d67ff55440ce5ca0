/* Parses and validates hostnames. Both functions return nullptr or an error message. */
#pragma once

#include "list/span.h"
#include "policy/key.h"

/* Parses `text`, a name of one or more labels, into `key` with SCOPE_SELF. */
const char *hostname_parse(struct span text, struct key *key);

/* Parses `text` into `key`: a name of two or more labels, or *.name or .name for SCOPE_SUBTREE. */
const char *hostname_parse_pattern(struct span text, struct key *key);
