/* Adblock and AdGuard rules. Only rules that cover an entire host can be enforced. */
#pragma once

#include "list/context.h"

/* Parses `||host^`, `|host^` or `@@` before either, with $modifiers; accepts `[Adblock ...]`. */
bool adblock_parse_line(struct parse_context *context, struct span line);
