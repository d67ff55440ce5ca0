#pragma once

#include <stddef.h>

/*
 * Returns zeroed memory that is aligned to a cache line, or nullptr. Large blocks use huge pages,
 * since the page faults of a large load would otherwise cost more than parsing.
 */
void *bulk_alloc(size_t size);
/* Like realloc(). Memory never shrinks. */
void *bulk_resize(void *memory, size_t size);
void bulk_free(void *memory);

#define autobulk __attribute__((cleanup(bulk_free_pointer)))

static inline void bulk_free_pointer(void *pointer)
{
	bulk_free(*(void **)pointer);
}
