/*
 * Parses dotted quads with no branch that depends on the digits: on random addresses, a loop over
 * the bytes spends most of its time on branch mispredictions.
 */
#pragma once

#include <endian.h>

#include "list/span.h"

INLINE u64 load_le64(const char *text)
{
	u64 word;

	memcpy(&word, text, sizeof(word));
	return le64toh(word);
}

/* Returns an 8-bit mask in which bit i is set if `text[i]` is not a digit. */
INLINE u32 find_non_digits(const char *text)
{
	u64 values = load_le64(text) ^ REPEAT_BYTE('0');
	u64 over_nine =
		(((values & REPEAT_BYTE(0x7f)) + REPEAT_BYTE(0x76)) | values) & REPEAT_BYTE(0x80);

	return over_nine * 0x0002040810204081 >> 56;
}

/* Loads `count` digits, 1 to 4, from `text` and pads them to four with leading zeros. */
INLINE u64 load_padded_digits(const char *text, u32 count)
{
	return (u32)load_le64(text) << (32 - 8 * count);
}

/* Converts the four digits in each 32-bit half of `digits` to their value. */
INLINE u64 convert_digit_groups(u64 digits)
{
	u64 pairs = (digits & REPEAT_BYTE(0x0f)) * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ff;

	return pairs * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffff;
}

/* Parses the start of `text` into `address`. Returns the length, or 0. Reads up to 20 bytes. */
INLINE u32 ipv4_scan(const char *text, u32 *address)
{
	u32 separators = find_non_digits(text) | find_non_digits(text + 8) << 8 | 0xf0000;
	u32 end0 = __builtin_ctz(separators), end1 = __builtin_ctz(separators &= separators - 1);
	u32 end2 = __builtin_ctz(separators &= separators - 1),
	    end3 = __builtin_ctz(separators & (separators - 1));
	u32 count1 = end1 - end0 - 1, count2 = end2 - end1 - 1, count3 = end3 - end2 - 1;
	u64 even, odd;

	if (end0 - 1 > 2 || count1 - 1 > 2 || count2 - 1 > 2 || count3 - 1 > 2 ||
	    text[end0] != '.' || text[end1] != '.' || text[end2] != '.')
		return 0;
	even = convert_digit_groups(load_padded_digits(text, end0) << 32 |
				    load_padded_digits(text + end1 + 1, count2));
	odd = convert_digit_groups(load_padded_digits(text + end0 + 1, count1) << 32 |
				   load_padded_digits(text + end2 + 1, count3));
	if ((even | odd) & 0x0000ff000000ff00)
		return 0;
	odd |= even << 8;
	*address = odd >> 16 | odd;
	return end3;
}
