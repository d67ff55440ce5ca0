/* Response policy zones (RPZ), in the master file format of RFC 1035. */
#pragma once

#include "list/context.h"

struct zone_state {
	bool active;	     /* a directive or an SOA record has been seen */
	bool in_parentheses; /* inside a multi-line SOA record */
	char apex[MAX_NAME_TEXT + 1];
	char origin[MAX_NAME_TEXT + 1];
};

/* Parses a directive or a resource record. `zone` is zeroed at the start of a file. */
bool zone_parse_line(struct parse_context *context, struct zone_state *zone, struct span line);
