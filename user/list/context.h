/*
 * The state that all formats share, and the functions through which they report results.
 *
 * The *_parse_line() function of a format takes a trimmed, non-empty line. It returns false if the
 * line is not in that format. Otherwise it reports the line with the record_*() functions, and
 * returns true. No format calls another: parser.c decides their order.
 */
#pragma once

#include "list/chunk.h"
#include "list/deferred.h"
#include "list/read.h"

#define MAX_REPORTED_ERRORS 5

struct parse_error {
	u32 line;
	const char *reason;
};

/* The output for one chunk. Origins and line numbers are values of parse_context.line. */
struct parse_result {
	struct rule_set block;
	struct rule_set allow;
	struct deferred_lines deferred;
	u64 entry_count;
	u64 skipped_count;
	u64 unreadable_count;
	struct parse_error errors[MAX_REPORTED_ERRORS]; /* the first unreadable lines */
	struct parse_error fatal_error;			/* rejects the list if `reason` is set */
	int status;					/* 0 or -errno */
};

struct parse_context;

typedef void key_recorder(struct parse_context *context, struct key *key);

/* Describes the current line to the fast path: see fast_path.h. */
struct line_template {
	struct span key; /* within the line; `start` is nullptr if the line is not a template */
	enum name_scope scope;
	key_recorder *record_name; /* nullptr if the key is an address */
};

struct parse_context {
	const struct read_options *options;
	struct parse_result result;
	u32 line;		/* counts from 0 across all chunks parsed with this context */
	struct chunk remaining; /* the part of the chunk after the current line */

	bool past_header; /* an entry has been seen, so no title or table header can follow */
	bool sequential;  /* lines depend on earlier lines, so one parser must see them all */
	struct line_template line_template;
	u32 next_fast_path_line;
	u32 rule_flags; /* private to the format that set `line_template` */
};

/* Adds `key` to the block rules. With --subdomains, this widens `key->scope`. */
void record_entry(struct parse_context *context, struct key *key);

/* Like record_entry(), for the allow rules. */
void record_exception(struct parse_context *context, struct key *key);

/* Defers the `address` of an `ADDRESS name` line to the end of the file: see deferred.h. */
void record_mapping(struct parse_context *context, struct key *address);

/* Counts a valid rule that a packet filter cannot enforce. */
void record_skipped(struct parse_context *context);

/* Counts an invalid line. `reason` must be a static string. */
void record_unreadable(struct parse_context *context, const char *reason);

/* Records `key` as an entry if `error` is nullptr, and otherwise an unreadable line. */
void record_entry_or_error(struct parse_context *context, struct key *key, const char *error);

/* Rejects the list, and stops parsing. Only the first `reason` is kept, and it is not copied. */
void record_fatal_error(struct parse_context *context, const char *reason);

/* Stops parsing if `status` is -errno. The function that failed has set the error message. */
static inline void record_status(struct parse_context *context, int status)
{
	if (status < 0)
		context->result.status = status;
}

/*
 * Requests that this context receives all further lines of the file, in order. Returns whether it
 * will. The first request must precede the first entry.
 */
bool request_sequential_mode(struct parse_context *context);

/* Empties `result` for the next chunk, and keeps its memory. */
void parse_result_clear(struct parse_result *result);
void parse_result_free(struct parse_result *result);
