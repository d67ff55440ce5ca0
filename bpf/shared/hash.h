/* Keyed hashing from 64-bit multiplies, the widest that BPF has. */
#pragma once

#include "shared/types.h"

/* Random for each table build, so attackers cannot precompute collisions or false positives. */
struct hash_key {
	u64 xor_mask;
	u64 multiplier1; /* odd */
	u64 multiplier2; /* odd */
};

/* Returns the hash of `word`: a permutation in which each output bit depends on each input bit. */
INLINE u64 hash_word(const struct hash_key *key, u64 word)
{
	word ^= key->xor_mask;
	word = (word ^ word >> 32) * key->multiplier1;
	word = (word ^ word >> 32) * key->multiplier2;
	return word ^ word >> 32;
}

/* Maps the upper 32 bits of `hash` to [0, size) without a division. It is monotonic in `hash`. */
INLINE u32 hash_to_index(u64 hash, u32 size)
{
	return (hash >> 32) * size >> 32;
}
