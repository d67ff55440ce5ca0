/*
 * Little-endian fields of stored formats. Each function advances `*cursor` past the field. The
 * caller has checked that the buffer is long enough.
 */
#pragma once

#include <endian.h>

#include "util/util.h"

#define DEFINE_FIELD_CODEC(bits)                                                        \
	static inline u##bits read_le##bits(const u8 **cursor)                          \
	{                                                                               \
		u##bits value;                                                          \
                                                                                        \
		memcpy(&value, *cursor, sizeof(value));                                 \
		*cursor += sizeof(value);                                               \
		return le##bits##toh(value);                                            \
	}                                                                               \
	static inline void write_le##bits(u8 **cursor, u##bits value)                   \
	{                                                                               \
		value = htole##bits(value);                                             \
		*cursor = (u8 *)memcpy(*cursor, &value, sizeof(value)) + sizeof(value); \
	}

DEFINE_FIELD_CODEC(16)
DEFINE_FIELD_CODEC(32)
DEFINE_FIELD_CODEC(64)

static inline u128 read_le128(const u8 **cursor)
{
	u64 low = read_le64(cursor);

	return (u128)read_le64(cursor) << 64 | low;
}

static inline void write_le128(u8 **cursor, u128 value)
{
	write_le64(cursor, value);
	write_le64(cursor, value >> 64);
}
