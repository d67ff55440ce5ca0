/*
 * Unaligned big-endian access, and SWAR operations on eight bytes. The first byte is the most
 * significant byte of a word.
 */
#pragma once

#include "shared/types.h"

#include <bpf/bpf_endian.h>

/*
 * Packet fields can have any alignment. The BPF types must not declare that, or clang emits byte
 * loads; the verifier accepts unaligned loads on CPUs that support them.
 */
#ifdef __bpf__
#define UNALIGNED
#else
#define UNALIGNED [[gnu::aligned(1)]]
#endif
typedef u16 unaligned_u16 UNALIGNED;
typedef u32 unaligned_u32 UNALIGNED;
typedef u64 unaligned_u64 UNALIGNED;

INLINE u16 load_be16(const u8 *field)
{
	return bpf_ntohs(*(const unaligned_u16 *)field);
}

INLINE u32 load_be32(const u8 *field)
{
	return bpf_ntohl(*(const unaligned_u32 *)field);
}

INLINE u64 load_be64(const u8 *field)
{
	return bpf_be64_to_cpu(*(const unaligned_u64 *)field);
}

INLINE void store_be16(u8 *field, u16 value)
{
	*(unaligned_u16 *)field = bpf_htons(value);
}

INLINE void store_be64(u8 *field, u64 word)
{
	*(unaligned_u64 *)field = bpf_cpu_to_be64(word);
}

#define EACH_BYTE(byte) (0x0101010101010101ULL * (u8)(byte))

/* Returns 0x80 in each byte of `word` that is in the ASCII range [first, last], and 0 elsewhere. */
INLINE u64 mark_range(u64 word, u8 first, u8 last)
{
	u64 low = word & EACH_BYTE(0x7f);

	return (low + EACH_BYTE(0x80 - first)) & ~(low + EACH_BYTE(0x7f - last)) & ~word &
	       EACH_BYTE(0x80);
}

/* Returns 0x80 in each byte of `word` that equals `byte`, and 0 elsewhere. */
INLINE u64 mark_equal(u64 word, u8 byte)
{
	return mark_range(word, byte, byte);
}

/* Returns the number of bytes before the first marked byte of `marks`, or 8 if none is marked. */
INLINE u32 count_bytes_before_mark(u64 marks)
{
	marks |= marks >> 8;
	marks |= marks >> 16;
	marks |= marks >> 32;
	return 8 - ((marks >> 7) * EACH_BYTE(1) >> 56);
}

/* Returns `word` with each ASCII capital letter converted to lower case. */
INLINE u64 to_lower_case(u64 word)
{
	return word | mark_range(word, 'A', 'Z') >> 2;
}
