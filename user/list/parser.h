/* Splits chunks into lines, and dispatches each line to its format. */
#pragma once

#include "list/context.h"
#include "list/formats/csv.h"
#include "list/formats/json.h"
#include "list/formats/zone.h"

/* One for each thread. A format receives `context` and, if it has any, its own state. */
struct parser {
	struct parse_context context;
	struct csv_state csv;
	struct json_state json;
	struct zone_state zone;
};

/* Parses the lines of `chunk` into `parser->context.result`, up to the first fatal error. */
void parser_parse_chunk(struct parser *parser, struct chunk chunk);

/* Returns whether parsing `preview` is certain to reject the list. `parser` does not change. */
bool parser_rejects_preview(const struct parser *parser, struct chunk preview);

/* Call at the end of the file. Records a fatal error if the file ends inside a construct. */
void parser_check_eof(struct parser *parser);
