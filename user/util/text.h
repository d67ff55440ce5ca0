/* Escaping and formatting of text for output. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "util/util.h"

DEFINE_CLEANUP(json_t *, json_decref)
#define autojson __cleanup(json_decref_pointer)

/* Prints `text` with control characters and broken UTF-8 as \xNN, so that it is safe on a terminal.
 */
void print_escaped(FILE *out, const char *text);
/* Returns a new JSON string with the output of print_escaped(), or nullptr. */
json_t *json_escaped_string(const char *text);

struct text_buffer {
	char text[32];
};

/* Formats `bytes` like "5.6 MB". The result is valid to the end of the enclosing block. */
#define size_to_text(bytes) format_size(&(struct text_buffer){}, bytes)
const char *format_size(struct text_buffer *buffer, u64 bytes);
