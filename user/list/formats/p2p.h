/* The P2P plaintext format of PeerGuardian. */
#pragma once

#include "list/context.h"

/* Parses `label:FIRST-LAST`. */
bool p2p_parse_line(struct parse_context *context, struct span line);
