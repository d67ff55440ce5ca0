/* The options of a load, defined once for the command line, the configuration and the manifest. */
#pragma once

#include "kernel/attach_mode.h"
#include "policy/rules.h"

enum dns_reply {
	DNS_REPLY_DROP,
	DNS_REPLY_NXDOMAIN,
};

/* What to load, and how. A reload repeats it. */
struct load_options {
	string_vec lists;
	string_vec allow_lists;
	double fpr;    /* 0 for exact matching */
	u32 filter;    /* enum filter_kind */
	u32 dns_reply; /* enum dns_reply */
	/* Whether these were given, in which case they override an image's. */
	bool has_fpr, has_filter, has_dns_reply;
	bool subdomains;
	bool block_local;
	bool strict;
	bool force;
	bool trusted;
};

struct attach_options {
	const char *interface;
	enum attach_mode mode;
	bool egress;
};

/* Each type has the C type of its member in a comment. */
enum option_type {
	OPTION_SWITCH,	    /* bool */
	OPTION_CHOICE,	    /* u32: an index in `choices` */
	OPTION_PROBABILITY, /* double */
	OPTION_SOURCES,	    /* string_vec; the option is repeatable */
	OPTION_TEXT,	    /* const char *, borrowed */
};

struct option_descriptor {
	const char *name; /* without dashes; nullptr ends a table */
	enum option_type type;
	size_t offset;		/* of the member in the table's struct */
	const char *value_name; /* in the help text; nullptr for a switch */
	const char *summary;
	char letter; /* of the short option; 0 for none */
	const char *const *choices;
	u32 choice_count;
	size_t is_given_offset; /* of a bool that records that the option was given; 0 for none */
	bool is_check_only;	/* it decides whether a load succeeds, not which rules result */
};

extern const struct option_descriptor load_option_table[];   /* for struct load_options */
extern const struct option_descriptor attach_option_table[]; /* for struct attach_options */

/* Returns the option of `table` with exactly this `name`, or nullptr. */
const struct option_descriptor *option_find(const struct option_descriptor *table,
					    const char *name);
/*
 * Parses `value` into the struct `target`. A switch takes "yes", "no" or nullptr. An error message
 * names the option with `prefix` in front, which is "--" on the command line.
 */
int option_set(const struct option_descriptor *option, void *target, const char *prefix,
	       const char *value);
/* Calls `visit` with each value that `target` has for the option, as option_set() accepts it. */
int option_visit_values(const struct option_descriptor *option, const void *target,
			int (*visit)(void *context, const char *name, const char *value),
			void *context);

/* Returns the match options of `preset`, overridden by those that `options` gives. */
struct match_options load_options_merge_preset(const struct load_options *options,
					       const struct match_options *preset);
/* Copies `options` to `copy` with absolute paths, so that it means the same in any directory. */
int load_options_make_paths_absolute(const struct load_options *options, struct load_options *copy);
/* Returns whether both name the same sources and give the same rules for them. */
bool load_options_equal(const struct load_options *a, const struct load_options *b);
bool load_options_is_empty(const struct load_options *options);
void load_options_free(struct load_options *options);
