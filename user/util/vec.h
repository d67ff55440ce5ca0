/* Growable arrays. A zeroed vector is empty. A vector with items but no capacity borrows them. */
#pragma once

#include "util/error.h"
#include "util/memory.h"
#include "util/util.h"

#define VEC(type)                    \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

typedef VEC(char) byte_vec;
typedef VEC(char *) string_vec;
typedef VEC(u32) u32_vec;
typedef VEC(u64) u64_vec;

/* Reallocates `vec` so that at least `extra` more items fit. */
int vec_grow(void *vec, size_t item_size, size_t extra);
/* Takes a pointer to any vector, so that it serves __cleanup() too. */
void vec_free(void *vec);

#define autovec __cleanup(vec_free)

/* These three evaluate to 0 or -ENOMEM. */
#define vec_reserve(vec, extra)                          \
	((vec)->count + (extra) <= (vec)->capacity ? 0 : \
						     vec_grow(vec, sizeof(*(vec)->items), extra))

#define vec_push(vec, ...)                                            \
	({                                                            \
		int push_error_ = vec_reserve(vec, 1);                \
		if (!push_error_)                                     \
			(vec)->items[(vec)->count++] = (__VA_ARGS__); \
		push_error_;                                          \
	})

#define vec_append(vec, source, count) vec_append_items(vec, sizeof(*(vec)->items), source, count)
int vec_append_items(void *vec, size_t item_size, const void *source, size_t count);

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is the name of a variable. */
#define vec_for_each(item, vec) \
	for (auto item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

/* Prefetches the items that a binary search reads two steps later, to overlap cache misses. */
static inline void prefetch_eighths(const void *items, size_t size)
{
	for (size_t eighth = 1; size > 256 && eighth < 8; eighth += 2)
		__builtin_prefetch((const char *)items + size / 8 * eighth);
}

/* Binary search: evaluates to the index of the first `item` for which `is_before` is false. */
#define vec_partition_point(item, vec, is_before)                                          \
	({                                                                                 \
		size_t low_ = 0;                                                           \
		for (size_t remaining_ = (vec)->count; remaining_;) {                      \
			auto item = &(vec)->items[low_ + remaining_ / 2];                  \
			prefetch_eighths(&(vec)->items[low_], remaining_ * sizeof(*item)); \
			low_ += (is_before) ? (remaining_ + 1) / 2 : 0;                    \
			remaining_ /= 2;                                                   \
		}                                                                          \
		low_;                                                                      \
	})
/* NOLINTEND(bugprone-macro-parentheses) */

/* Appends a copy of `text`. */
int strings_add(string_vec *strings, const char *text);
bool strings_contain(const string_vec *strings, const char *text);
void strings_free(string_vec *strings);
