/* Lines whose first column is a name, a URL or a quoted key. */
#pragma once

#include "list/context.h"

/* Parses a line that is only a name or a wildcard name. */
bool plain_parse_name_line(struct parse_context *context, struct span line);

/*
 * The fallback for a line that no other format accepts. Records its first column and returns
 * nullptr, or records nothing and returns an error message: the line may still be a table header.
 */
const char *plain_parse_first_column(struct parse_context *context, struct span line);
