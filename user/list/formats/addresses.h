/* Lines that start with an address: plain lists with optional columns, DShield and eMule. */
#pragma once

#include "list/context.h"

/* Parses an address, a network or a range, and checks the columns after it. */
bool addresses_parse_line(struct parse_context *context, struct span line);
