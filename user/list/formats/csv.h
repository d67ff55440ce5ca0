/* Tables with a header. The key column is chosen from the headings and the first rows. */
#pragma once

#include "list/context.h"

struct csv_state {
	char separator; /* 0 until a header has been accepted */
	u32 key_column;
	u32 end_column; /* of a range that spans two columns; otherwise equal to `key_column` */
	u32 column;	/* index of the quoted field that continues on the next line */
	bool in_quotes;
	u32 header_attempts;
	struct span last_comment; /* may be the header */
	char error_text[256];
};

/*
 * Tries `line`, which no format could parse, as a header, and then as the first row under a header
 * in `csv->last_comment`. Returns whether it consumed `line`. If `csv->separator` is then set, all
 * further lines go to csv_parse_row().
 */
bool csv_parse_header(struct parse_context *context, struct csv_state *csv, struct span line);

/* Records the key in `line`, which is a row or, if `csv->in_quotes`, the continuation of one. */
void csv_parse_row(struct parse_context *context, struct csv_state *csv, struct span line);
