/* Decoding and validation of a downloaded body. */
#pragma once

#include "feed/download.h"
#include "feed/shrink.h"

struct list_summary {
	u64 entry_count;
	struct entry_counts counts; /* without duplicates */
	bool needs_override;	    /* the download is valid only with --force or --trusted */
};

/* Returns true if the download of `feed` is accepted however few entries it has. */
static inline bool feed_may_shrink(const struct feed *feed)
{
	return (feed->options.force && feed->override_scope != OVERRIDE_COPY) ||
	       !feed->options.is_untrusted;
}

/* Parses the cached copy of `feed`. Returns 0 if a load would accept it, or -errno. */
int body_summarize_copy(const struct feed *feed, struct list_summary *summary);
/* Returns true if a load refuses the cached copy of `feed` without --force. */
bool body_is_copy_too_wide(const struct feed *feed);
/*
 * Decodes the body of `download` into a new temporary file, which no unprivileged process can
 * write, and parses that in an unprivileged one. Returns the file's descriptor, or -errno.
 */
int body_validate(const struct feed *feed, const struct download *download,
		  struct list_summary *summary);
