/* Size limits of lists. docs/lists.md documents them. */
#pragma once

#define MAX_LINE_BYTES (1U << 20)
#define MAX_LOAD_LINES 1000000000U
#define MAX_LOAD_ENTRIES 200000000U
#define MAX_LIST_BYTES (8ULL << 30)

/* The compression ratio is limited only above this decompressed size. Real lists have about 5. */
#define RATIO_CHECK_MIN_BYTES (128U << 20)
#define MAX_COMPRESSION_RATIO 500

/* A stream may be endless, so these limits reject it long before the others would. */
#define MAX_STREAM_UNREADABLE_BYTES (4U << 20) /* before most lines must be readable */
#define MAX_STREAM_REPEATED_BYTES (64U << 20)  /* of consecutive copies of one line */
#define MAX_STREAM_TRAILING_BYTES (16U << 20)  /* after the end of the compressed data */
