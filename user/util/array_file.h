/*
 * Vectors in a file that is mapped and searched in place, so that opening it takes constant time.
 * Items keep the host's layout: these files are run-time state, not stored formats.
 */
#pragma once

#include "util/file.h"
#include "util/vec.h"

#define MAX_FILE_ARRAYS 72

struct array_layout {
	u64 magic; /* identifies the content, and changes with the layout of any item */
	struct array_descriptor {
		byte_vec *vec; /* nullptr past the last array */
		size_t item_size;
	} arrays[MAX_FILE_ARRAYS];
};

#define ARRAY_DESCRIPTOR(vec) { (byte_vec *)&(vec), sizeof(*(vec).items) }

/* Writes the vectors of `layout` to `fd`. Returns 0 or -errno, and sets no message. */
int array_file_write(int fd, const struct array_layout *layout);
/*
 * Points the vectors of `layout` into `file`, read-only. Returns false if the file has another
 * magic or size. Items are not validated, so users check each index that an item holds.
 */
bool array_file_borrow(const struct mapping *file, const struct array_layout *layout);
