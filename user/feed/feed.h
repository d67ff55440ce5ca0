/* Lists that are downloaded from http(s) URLs, and the last valid copy of each. */
#pragma once

#include <time.h>

#include "feed/servers.h"
#include "list/read.h"
#include "util/error.h"
#include "util/file.h"
#include "util/util.h"

/* Limits of one download. Zero selects the default. */
struct feed_limits {
	u32 timeout_seconds;
	u64 max_bytes; /* applies before and after Content-Encoding is decoded */
};

/* The header values for a conditional request (RFC 9110, 8.8). Either may be empty. */
struct validators {
	char etag[256];
	char last_modified[64];
};

enum feed_failure {
	FEED_FAILURE_OTHER,	 /* such as a truncated transfer */
	FEED_FAILURE_CONNECTION, /* no server responded */
	FEED_FAILURE_STATUS,	 /* the server responded with an error status */
	FEED_FAILURE_CONTENT,	 /* the body arrived, and was not stored */
};

/* The error status that the last request received. */
struct feed_refusal {
	time_t received_at; /* 0 if there was none */
	u32 retry_after_seconds;
};

/* What --force and --trusted in the options of a feed apply to. */
enum override_scope {
	OVERRIDE_DOWNLOAD, /* the cached copy, and a download that replaces it */
	OVERRIDE_COPY, /* like OVERRIDE_DOWNLOAD, but --force only lets a too wide copy be updated
			*/
	OVERRIDE_PROCESS, /* the cached copy, and a download that only this process reads */
};

struct feed {
	const char *url;
	struct read_options options; /* a download must parse with these to be accepted */
	enum override_scope override_scope;
	struct feed_limits limits;

	/* Set by feeds_update() and feed_query_cache(). */
	struct path copy;  /* the path of the cached copy */
	struct path label; /* the URL with credentials redacted */
	bool has_copy;
	u64 digest;	     /* of the cached copy */
	time_t confirmed_at; /* of the last 200 or 304 response; 0 if the copy is unverified */
	int error;	     /* 0, or -errno if this update failed */
	char error_text[ERROR_SIZE];
	enum feed_failure failure; /* the class of `error` */
	struct feed_refusal refusal;
	struct validators validators; /* for the next request */
	struct feed_servers servers;  /* also set if there is no copy */
};

enum feed_policy {
	FEED_REFRESH, /* download, and fall back to the cached copy on failure */
	FEED_OFFLINE, /* use only the cached copy */
};

/* Returns true if `source` starts with http:// or https://. */
bool is_feed_url(const char *source);
/* Writes `url` to `label` without its user, password, query and path tokens. Returns the text. */
const char *feed_format_label(struct path *label, const char *url);
/* Returns 0 if `url` is well formed, or -errno. */
int feed_validate_url(const char *url);

/* Writes `error_text` to `buffer`, after `label` unless it starts with that. Returns the text. */
const char *feed_format_error(struct path *buffer, const char *label, const char *error_text);

/* Sets the output members of `feed` from the cache, with no network access. */
void feed_query_cache(struct feed *feed);
/*
 * Updates `count` feeds in parallel. A failed download is reported as a notice if the feed has a
 * cached copy. Returns 0 if every feed has a copy afterwards, or -errno.
 */
int feeds_update(struct feed *feeds, size_t count, enum feed_policy policy);
/*
 * Removes stale temporary files, and each cached feed that has been unused for 30 days. A feed is
 * used if it is in `used_urls` or a configuration in ETC_ROOT contains its URL. The caller passes
 * the URLs of all loaded filters; other strings are ignored. It never waits for a lock. Returns 0
 * or -errno.
 */
int feeds_prune_cache(const string_vec *used_urls);
