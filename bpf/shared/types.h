/* Types and small macros for code that compiles both for BPF and for the host. */
#pragma once

#include <linux/types.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define CACHE_LINE_SIZE 64

#define INLINE [[gnu::always_inline]] static inline
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define div_round_up(n, step) (((n) + (step) - 1) / (step))
#define round_up(n, step) (div_round_up(n, step) * (step))

/*
 * Hides the value of `variable` from the optimizer, so that a bounds check which the verifier needs
 * is kept. It replaces the definition in bpf_helpers.h, whose constraints vary by libbpf version.
 */
#undef barrier_var
#define barrier_var(variable) __asm__ volatile("" : "+r"(variable))

/*
 * Returns `value`, hidden from the optimizer. This prevents a sum of disjoint bits from being
 * compiled as an OR, through which the Linux 6.1 verifier tracks no bounds.
 */
INLINE u64 barrier_value(u64 value)
{
	barrier_var(value);
	return value;
}

/* Precedes a loop that must not be unrolled in BPF. The host compiler may unroll it. */
#ifdef __bpf__
#define NO_UNROLL _Pragma("nounroll")
#else
#define NO_UNROLL
#endif

/* Compiler barrier: memory is reloaded after it. */
#undef barrier
#define barrier() __asm__ volatile("" ::: "memory")

/*
 * An address as a 128-bit integer in host byte order. IPv4 occupies the top 32 bits, so that prefix
 * arithmetic is the same for both families.
 */
struct address {
	u64 high;
	u64 low;
};

enum family {
	IPV4,
	IPV6,
	FAMILIES,
};

INLINE u32 get_family_bits(enum family family)
{
	return family == IPV4 ? 32 : 128;
}

/* Returns `address` with all but its first `length` bits cleared. */
INLINE struct address address_get_prefix(struct address address, u32 length)
{
	if (length <= 64)
		return (struct address){ length ? address.high & (~0ULL << (64 - length)) : 0, 0 };
	return (struct address){ address.high, address.low & (~0ULL << (128 - length)) };
}
