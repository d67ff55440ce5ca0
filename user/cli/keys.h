/* The KEY operands of a command. */
#pragma once

#include "cli/cli.h"

typedef int key_visitor(void *context, const struct key *key);

/* Calls `visit` for each operand, and for each line of standard input in place of a "-". */
int visit_key_operands(const struct invocation *invocation, key_visitor *visit, void *context);
