/*
 * The live table: one array map, which commands update in place through mmap while the programs
 * read it. It contains, in order:
 *
 *	a header
 *	the bitmap of a counting Bloom filter: one bit per counter, set if the counter is nonzero
 *	an open-addressing hash table of prefixes and names, which confirms filter hits
 *	the text of the names
 *	the counters of the filter, which only user space reads
 *
 * A slot never moves and never changes its key. A full table is replaced by a rebuilt one, which
 * reclaims the space of deleted and expired entries.
 */
#pragma once

#include "shared/hash.h"

/* The layout version. A command replaces a table that has a different one. */
#define LIVE_LAYOUT 2

/* The values are also bit numbers in control.live_key_types. */
enum live_key_type {
	LIVE_IPV4 = IPV4,
	LIVE_IPV6 = IPV6,
	LIVE_NAMES,
	LIVE_KEY_TYPES,
};

/* The bits of live_slot.role. A lookup returns only the first two. */
enum live_role {
	LIVE_ROLE_BAN = 1,
	LIVE_ROLE_ALLOW = 2,
	LIVE_ROLE_SHARED = 4, /* a prefix that ranges share; it expires with the last of them */
	LIVE_SCOPE_SHIFT = 3, /* the enum name_scope of a name starts at this bit */
};

/* A tick is 134 ms of CLOCK_BOOTTIME, so 18 years fit into a u32, which is written atomically. */
#define LIVE_TICK_SHIFT 27
#define LIVE_NO_EXPIRY 0xffffffffU

#define LIVE_MAX_PROBES 32
#define LIVE_MAX_LEVELS 6
#define LIVE_MAX_LENGTHS 129

struct live_key {
	struct address prefix; /* for a name: its hash and, in a slot, its text's word index */
	u32 tag;	       /* key type and length; 0 in a free slot */
};

struct live_slot {
	struct address prefix;
	u32 tag;
	u32 role;
	/*
	 * In ticks. An update writes the inactive element, and then commits all slots atomically by
	 * flipping live_header.active_index.
	 */
	u32 expires_at[2];
};

struct live_header {
	u32 layout;
	u32 active_index;
	struct hash_key key;
	u32 filter_words;
	u32 first_slot;
	u32 slots;
	u32 roles; /* the union of the roles of all slots */
	/* The levels in use, each as the key of its highest prefix, which doubles as a mask. */
	struct live_key levels[FAMILIES][LIVE_MAX_LEVELS];
	/* The prefix lengths in use, or for names the label counts. */
	u32 length_count[LIVE_KEY_TYPES];
	u8 lengths[LIVE_KEY_TYPES][LIVE_MAX_LENGTHS];

	/* Only user space reads the remaining members. */
	u32 used_slot_count;
	u32 active_slot_count[LIVE_KEY_TYPES];
	u32 next_text_word;
	u32 first_counter_word;
	u32 is_dirty;	      /* an update is in progress, or was interrupted */
	u64 journal_id;	      /* of the journal file that the table was built from */
	u64 journal_sizes[2]; /* by active_index: the journal bytes that the table reflects */
	u64 journal_limit;    /* the journal size that triggers compaction */
	u64 next_scan_ms;     /* the boot time at which to count the expired entries */
	u64 boot_epoch_ms;    /* the Unix time of the boot that the expiry times assume */
};

/* A chunk is a map element. It is large so that one lookup covers the header and most filters. */
#define LIVE_CHUNK_SIZE 65536
#define LIVE_CHUNK_WORDS (LIVE_CHUNK_SIZE / 8)
#define LIVE_SLOT_WORDS 4
#define LIVE_CHUNK_SLOTS (LIVE_CHUNK_WORDS / LIVE_SLOT_WORDS)
#define LIVE_FIRST_FILTER_WORD 128

union live_chunk {
	struct live_header header;
	u64 words[LIVE_CHUNK_WORDS];
	struct live_slot slots[LIVE_CHUNK_SLOTS];
};

static_assert(sizeof(struct live_slot) == LIVE_SLOT_WORDS * sizeof(u64),
	      "LIVE_SLOT_WORDS must be the size of a slot");
static_assert(sizeof(struct live_header) <= LIVE_FIRST_FILTER_WORD * sizeof(u64),
	      "the header must end before the filter");
