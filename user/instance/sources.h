/* Reads the LIST operands of a load: files, directories, pipes, feeds and addresses. */
#pragma once

#include "feed/feed.h"
#include "instance/recovery.h"

struct sources {
	const struct load_options *options;
	/* Where to copy a list that cannot be read twice; nullptr for memory. */
	const char *spool_directory;
	/* The filter that will enforce the lists; nullptr if the command enforces nothing. */
	const char *instance_name;
	bool is_forced_reload; /* `reload --force`, which options->force does not record */
	bool is_reload;	       /* the pipes of the original command are gone */
	/* Receives those copies. One that is there already is read in place of its source. */
	generation_file_vec files;
	/*
	 * Set for a load of the service, and for a reload that repeats one. Such a load reads no
	 * pipe and no file that has a writer. The first recovers from the failure of any list, and
	 * the second only from a feed that has no copy.
	 */
	struct recovery *recovery;

	VEC(struct feed) feeds;
	size_t feed_index, source_number;
	bool has_read_standard_input;
};

/* Returns true if `source` is an address, a CIDR or a range. */
bool is_address_text(const char *source);
/* Returns true if the LIST operand `source` is such a text, and no file has that name. */
bool is_address_literal(const char *source);

/* Returns the options with which a load that has `options` reads the LIST operand `source`. */
struct read_options source_get_read_options(const struct load_options *options, const char *source,
					    bool is_allowlist);
/* Updates the cached copies of the feeds. Call it before sources_read(). */
int sources_fetch(struct sources *sources, enum feed_policy feed_policy);
/* Appends all lists, and then all allowlists, to `rules`, and merges the options into its preset.
 */
int sources_read(struct sources *sources, struct rules *rules);
void sources_free(struct sources *sources);
