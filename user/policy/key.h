/* The subject of a rule or a query: a range of addresses, or a name. */
#pragma once

#include "shared/name_layout.h"
#include "util/util.h"

/* Both ends are inclusive. IPv4 addresses are numbers below 2^32. */
struct range {
	u128 first;
	u128 last;
};

#define MAX_LABEL_LENGTH 63

enum key_kind {
	KEY_IPV4 = IPV4,
	KEY_IPV6 = IPV6,
	KEY_NAME,
};

struct key {
	enum key_kind kind;
	struct range range;

	enum name_scope scope;
	u8 name_length;
	/* Lower-case ASCII, no final dot, terminated. It is written 32 bytes at a time. */
	char name[round_up(MAX_NAME_TEXT + 1, 32)];
};

static inline u128 get_family_max_address(enum family family)
{
	return family == IPV4 ? UINT32_MAX : ~(u128)0;
}

/* Returns the addresses that share their first `length` bits with `address`. */
static inline struct range range_from_prefix(enum family family, u128 address, u32 length)
{
	u128 host_bits =
		length < get_family_bits(family) ? get_family_max_address(family) >> length : 0;

	return (struct range){ address & ~host_bits, address | host_bits };
}

static inline struct range range_from_address(u128 address)
{
	return (struct range){ address, address };
}

static inline bool range_is_single_address(struct range range)
{
	return range.first == range.last;
}

static inline bool range_is_whole_family(enum family family, struct range range)
{
	return !range.first && range.last == get_family_max_address(family);
}

static inline bool ranges_equal(struct range a, struct range b)
{
	return a.first == b.first && a.last == b.last;
}

static inline bool range_contains(struct range outer, struct range inner)
{
	return outer.first <= inner.first && inner.last <= outer.last;
}

static inline bool ranges_overlap(struct range a, struct range b)
{
	return a.first <= b.last && b.first <= a.last;
}

/* Returns the length of the shortest prefix that starts at range.first and stays in `range`. */
u32 range_get_first_prefix_length(enum family family, struct range range);
bool range_is_prefix(enum family family, struct range range);

/* These two convert between a number and the representation of the BPF programs. */
static inline struct address address_from_number(enum family family, u128 number)
{
	return family == IPV4 ? (struct address){ (u64)number << 32, 0 } :
				(struct address){ number >> 64, number };
}

static inline u128 address_to_number(enum family family, struct address address)
{
	return family == IPV4 ? address.high >> 32 : (u128)address.high << 64 | address.low;
}

/* Reads the 4 or 16 bytes of an address in network order. */
u128 address_from_bytes(enum family family, const void *bytes);

/* Checks a name from a stored file: lower-case printable ASCII, and labels of valid lengths. */
bool is_valid_name(const char *text, size_t length, u32 scope);

struct key_text_buffer {
	char text[MAX_NAME_TEXT + 16];
};

/* These format an address, CIDR, range, name or *.name, valid to the end of the enclosing block. */
#define key_to_text(key) key_format(&(struct key_text_buffer){}, key)
const char *key_format(struct key_text_buffer *buffer, const struct key *key);

#define range_to_text(family, range) range_format(&(struct key_text_buffer){}, family, range)
const char *range_format(struct key_text_buffer *buffer, enum family family, struct range range);
