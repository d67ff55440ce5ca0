/* The output of `ipset save`. */
#pragma once

#include "list/context.h"

/* Parses `add SET ENTRY [OPTION...]`; accepts `create SET TYPE:... [OPTION...]` and `flush SET`. */
bool ipset_parse_line(struct parse_context *context, struct span line);
