/* Change detection for a list file or directory. Missing and unreadable files are not errors. */
#pragma once

#include "util/vec.h"

/*
 * Returns a hash of the names and content of the list files at or below `root`. The content of a
 * file that is open for writing is left out, and each such file increments `busy_file_count`.
 */
u64 tree_hash_content(const char *root, u32 *busy_file_count);
/* Returns a hash of the names and inode metadata below `roots`. A touch(1) changes it too. */
u64 trees_hash_metadata(const string_vec *roots);
