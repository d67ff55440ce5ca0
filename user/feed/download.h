/* One HTTP transfer. Error messages never contain the URL or a redirect target. */
#pragma once

#include "feed/feed.h"

struct download {
	int body_fd;		      /* in: the file that receives the body */
	struct validators validators; /* in: those to send; out: those of a 200 response */
	bool not_modified;	      /* out: the response was 304 */
	bool gzip_encoded;	      /* out: the body has Content-Encoding: gzip */
	bool close_delimited;	      /* out: only the connection's end delimited the body */
	enum feed_failure failure;    /* out: the class of the error, if there is one */
	u32 retry_after_seconds;      /* out: from the Retry-After header of an error response */
	struct feed_servers servers;  /* out: also after an error */
};

/* Loads and initializes libcurl. Repeated calls are cheap. Returns 0 or -errno. */
int download_init(void);
/*
 * Drops the privileges of this process, which must be a job's, and requests feed->url within
 * feed->limits. Returns 0 for a 200 or 304 response, or -errno.
 */
int download_feed(const struct feed *feed, struct download *download);
