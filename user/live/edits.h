/* Sequences of edits, and their reduction to the entries that result. */
#pragma once

#include "live/record.h"
#include "policy/policy.h"

#define NO_EXPIRY UINT64_MAX

/* An edit, or after live_edits_replay() an entry. */
struct live_edit {
	const struct live_record *record;
	u64 expires_at; /* in milliseconds since boot, or NO_EXPIRY */
};

typedef VEC(struct live_edit) live_edit_vec;

/* An entry that a rule does not describe completely: see struct live_details. */
struct live_detail {
	origin_t origin; /* of the rule */
	u32 record_offset;
	u64 expires_at;
};

/*
 * The entries behind the rules of a live_rule_set, by origin and then by expiry. A plain entry is
 * omitted: the only one of its rule, with no owner, comment or exclusion.
 */
struct live_details {
	VEC(struct live_detail) entries;
	byte_vec records;
};

/* Returns the edit for a valid `record` that was written `age_ms` before `now_ms`. */
struct live_edit live_edit_from_record(const struct live_record *record, u64 now_ms, u64 age_ms);
/* Returns the remaining TTL at `now_ms` of an active edit, or 0 if it does not expire. */
u64 live_edit_get_ttl(const struct live_edit *edit, u64 now_ms);
/* Appends the record of an active `edit` to `records`, with its remaining TTL at `now_ms`. */
int live_edit_append_record(byte_vec *records, const struct live_edit *edit, u64 now_ms);
/* Of consecutive `edits` with the same key and action, only the last one is enforced. */
bool live_edit_is_enforced(const live_edit_vec *edits, const struct live_edit *edit);
/* Inserts `edit` into `edits`, which are in order of expiry, after those with an equal one. */
int live_edits_insert_by_expiry(live_edit_vec *edits, const struct live_edit *edit);

/*
 * Appends an edit for each record in `size` bytes at `records`, which must outlive `edits`. They
 * were written `age_ms` before `now_ms`. Returns -EBADMSG, with no message, for an invalid record.
 */
int live_edits_parse(live_edit_vec *edits, const void *records, size_t size, u64 now_ms,
		     u64 age_ms);
/* Replaces `edits` with the entries that are active at `now_ms`, by key, action and expiry. */
int live_edits_replay(live_edit_vec *edits, u64 now_ms);
/*
 * Fills `set` with one rule for each key and action in `edits`: the entry that expires last.
 * Deletions and expired entries are included if `supersedes` is set, to hide the same keys in
 * earlier sets. `details` may be nullptr.
 */
int live_edits_build_detailed_rule_set(const live_edit_vec *edits, u64 now_ms, bool supersedes,
				       struct live_rule_set *set, struct live_details *details);

static inline int live_edits_build_rule_set(const live_edit_vec *edits, u64 now_ms, bool supersedes,
					    struct live_rule_set *set)
{
	return live_edits_build_detailed_rule_set(edits, now_ms, supersedes, set, nullptr);
}

void live_details_free(struct live_details *details);
