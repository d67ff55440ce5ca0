/* The configuration file of dnsmasq. */
#pragma once

#include "list/context.h"

/* Parses `address=/DOMAINS/[ADDRESS]`, `server=/DOMAINS/[UPSTREAM]` or `local=/DOMAINS/`. */
bool dnsmasq_parse_line(struct parse_context *context, struct span line);
