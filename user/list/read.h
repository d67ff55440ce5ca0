/* Reads a list in any format, compressed or not, into rules. */
#pragma once

#include "list/spool.h"
#include "policy/rules.h"

struct read_options {
	bool allows;	   /* every entry is an allow rule */
	bool subdomains;   /* every name also matches its subdomains */
	bool strict;	   /* an unreadable line is an error */
	bool force;	   /* accept a list that blocks too much */
	bool block_local;  /* enforce private addresses even in an untrusted list */
	bool is_download;  /* an image does not set the match options */
	bool is_untrusted; /* a feed without --trusted */
	bool quiet;	   /* report no notices */
};

/*
 * Reads the regular file `fd` from offset 0, and appends it to `rules` as a list called `label`.
 * Reports its first unreadable lines as notices. Returns 0 or -errno; after an error, `rules` may
 * only be freed.
 */
int list_read(struct rules *rules, int fd, const char *label, const struct read_options *options);

/* Like list_read(), and completes `spool`, which must already hold any magic number. */
int list_read_spool(struct rules *rules, struct spool *spool, const struct read_options *options);
