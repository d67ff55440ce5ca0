/* The configuration file of Unbound. */
#pragma once

#include "list/context.h"

/* Parses `local-zone: "NAME" TYPE`; accepts `server:`. */
bool unbound_parse_line(struct parse_context *context, struct span line);

/*
 * Returns whether `line` is `local-data: "RECORD"`. If so, sets `record` to RECORD, which is in
 * zone file syntax and may be empty.
 */
bool unbound_extract_local_data(struct span line, struct span *record);
