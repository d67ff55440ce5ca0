/* Detects files that are not lists: error pages, binary files and other text encodings. */
#pragma once

#include "list/span.h"

/* Checks `text`, the first chunk of a file. Returns nullptr, or the reason to reject the file. */
const char *content_check_first_chunk(struct span text);

/*
 * Checks `line`, which no format could parse, for HTML or XML. If `in_header`, no entry precedes
 * it and any tag counts. Returns nullptr, or the reason to reject the file.
 */
const char *content_check_markup(struct span line, bool in_header);
