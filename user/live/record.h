/* The encoding of one edit of the live entries, as the journal stores it. */
#pragma once

#include "policy/exclusions.h"
#include "util/text.h"
#include "util/vec.h"

/* The journal stores these values. */
enum live_action {
	LIVE_BAN,
	LIVE_ALLOW,
	LIVE_UNBAN,
	LIVE_DELETE, /* both the ban and the allow of a key */
	LIVE_ACTIONS,
};

static inline bool is_removal(enum live_action action)
{
	return action >= LIVE_UNBAN;
}

/* Returns whether an edit with `action` changes the entries with `entry_action`. */
static inline bool action_affects(enum live_action action, enum live_action entry_action)
{
	return action == LIVE_DELETE || (action == LIVE_UNBAN ? LIVE_BAN : action) == entry_action;
}

#define MAX_OWNER_SIZE 128
#define MAX_COMMENT_SIZE 255
#define MAX_TTL_DAYS 3650
#define MAX_TTL_MS (MAX_TTL_DAYS * 86400000ULL)

/* Every member is a byte, so the layout is the same on all hosts. */
struct live_record {
	u8 ttl_ms[6]; /* little-endian; 0 for no expiry */
	/* In format 1 these two are the upper bytes of the TTL, which are always 0. */
	u8 owner_size;
	u8 comment_size;
	u8 action; /* enum live_action */
	u8 kind;   /* enum key_kind */
	u8 key_size;
	u8 exclusion_count;
	/*
	 * The key, the exclusions, the owner and the comment. A range is its first and last address
	 * in network order, and a name is its text and then its scope, so memcmp() orders keys
	 * naturally.
	 */
	u8 bytes[];
};

static inline size_t record_get_size(const struct live_record *record)
{
	return sizeof(*record) + record->key_size * (1UL + record->exclusion_count) +
	       record->owner_size + record->comment_size;
}

/* An empty string stands for none. */
struct annotation {
	char owner[MAX_OWNER_SIZE + 1];
	char comment[MAX_COMMENT_SIZE + 1];
};

/* Appends a record to `records`. `exclusions` may be nullptr. */
int record_append(byte_vec *records, enum live_action action, const struct key *key, u64 ttl_ms,
		  const struct exclusions *exclusions);
/* Adds `annotation` to the last of `records`, which starts at `offset` and has none. */
int record_annotate(byte_vec *records, size_t offset, const struct annotation *annotation);
/* Returns whether `available` bytes at `record` start with a valid record. */
bool record_is_valid(const struct live_record *record, size_t available);

u64 record_get_ttl(const struct live_record *record);
void record_set_ttl(struct live_record *record, u64 ttl_ms);
void record_get_key(const struct live_record *record, struct key *key);
void record_get_exclusions(const struct live_record *record, struct exclusions *exclusions);
void record_get_annotation(const struct live_record *record, struct annotation *annotation);

/* Orders records by key, as memcmp() does. */
int record_compare_keys(const struct live_record *a, const struct live_record *b);
/*
 * Returns whether `edit` replaces `entry`, which has its key and an action that it affects: they
 * have the same owner, or it is a removal without one. nullptr is an entry without an owner.
 */
bool record_replaces(const struct live_record *edit, const struct live_record *entry);

/*
 * Formats a TTL in the syntax of --ttl, rounded up to seconds, or 0 as "forever". The result is
 * valid to the end of the enclosing block.
 */
#define ttl_to_text(ttl_ms) format_ttl(&(struct text_buffer){}, ttl_ms)
const char *format_ttl(struct text_buffer *buffer, u64 ttl_ms);
