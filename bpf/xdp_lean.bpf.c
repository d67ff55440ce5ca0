/*
 * The XDP program specialised for the common case: only addresses, exact matching, and the blocked
 * Bloom filter. The verifier would also remove the unused code, but that would dominate the load
 * time, and it cannot free the registers that the compiler allocated for that code.
 */
#define LEAN 1

#include "xdp.bpf.c" /* NOLINT(bugprone-suspicious-include) */
