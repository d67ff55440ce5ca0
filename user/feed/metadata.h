/*
 * The metadata of a cached copy COPY, stored in COPY.json as an object with these members:
 *
 *	format			1
 *	entries			the entry count of the copy
 *	confirmed_at		Unix time of the last 200 or 304 response
 *	etag, last_modified	header values, with each byte as one code point (ISO 8859-1)
 *	checksum		16 hex digits that cover the members above and the copy
 *	distinct		[addresses, names] of the copy without duplicates, if known
 *	history			peak, baseline, pending: [addresses, names, time], see shrink.h
 *				refusal: [time, Retry-After seconds] of an error status
 *				error: [time, message] if the last update failed
 *				names, addresses: the servers, each mapped to its last use
 *				revision: see servers.h
 *
 * Without a verified copy, the file has only `format` and `history`.
 * Version 0.1.0 wrote the binary file COPY.record, which is read until COPY.json replaces it.
 */
#pragma once

#include "feed/history.h"

struct feed_metadata {
	u64 entry_count;
	time_t confirmed_at; /* 0 if the copy is missing or unverified */
	struct validators validators;
	bool has_counts;
	struct entry_counts counts;
	struct feed_history history;
};

/*
 * Reads the metadata of the copy at `copy_path`, whose content has `copy_digest`. Returns false,
 * with all but the history zeroed, if it is missing, has an unknown format or fails its checksum.
 */
bool metadata_read(const char *copy_path, u64 copy_digest, struct feed_metadata *metadata);
/* Atomically writes the metadata. The caller holds the cache lock. Returns 0 or -errno. */
int metadata_write(const char *copy_path, u64 copy_digest, const struct feed_metadata *metadata);
