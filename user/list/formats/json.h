/*
 * JSON documents and JSON Lines. The keys are the strings of an array such as "prefixes", and one
 * member of each record, such as "cidr". A record is an object at the top level or in an array.
 */
#pragma once

#include "list/context.h"
#include "list/json_tokenizer.h"

/* An open array or object. */
struct json_level {
	bool is_array;
	bool expects_keys; /* an array of keys, or an object that is an element of one */
	bool is_record;
	bool is_error;		    /* an error response from a server */
	bool may_lack_keys;	    /* metadata, or the parent of an empty array of keys */
	bool has_nested_keys;	    /* in its elements or in deeper levels */
	bool has_ignored_addresses; /* in a member array that is not an array of keys */

	/* Of a record. */
	u32 key_count; /* members whose value is a valid key */
	bool key_is_from_url;
	u32 key_line;
	const char *key_error;
	struct key key; /* last, because it is not cleared */
};

/* Records repeat a few member names, so their classification is cached. */
struct json_cached_name {
	char text[24];
	u32 length;
	u8 kind;
	bool is_list;
};

struct json_state {
	struct json_tokenizer tokenizer;
	u8 member_kind;	     /* of the last member name: enum member_kind */
	bool member_is_list; /* an array with that name contains keys */
	struct json_level levels[MAX_JSON_DEPTH];
	struct json_cached_name name_cache[64];
};

/* Parses a line that starts a document, or any line while `json->tokenizer.depth` is not 0. */
bool json_parse_line(struct parse_context *context, struct json_state *json, struct span line);
