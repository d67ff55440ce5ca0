/* Hosts files. */
#pragma once

#include "list/context.h"

/* Parses `SINKHOLE name...`, which blocks the names; accepts lines such as `::1 localhost`. */
bool hosts_parse_line(struct parse_context *context, struct span line);
