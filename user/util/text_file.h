/* Files of delimited records with a keyword in front, such as resolv.conf and those in /proc. */
#pragma once

#include <stdio.h>

#include "util/util.h"

DEFINE_CLEANUP(FILE *, fclose)
#define autofile __cleanup(fclose_pointer)

/*
 * Reads `file` up to the next record that starts with `prefix`, and returns the text after the
 * prefix, or nullptr. The caller frees `*record`, and may pass it again.
 */
static inline const char *read_next_value(FILE *file, int delimiter, const char *prefix,
					  char **record)
{
	free(take_pointer(*record));
	for (size_t size = 0; getdelim(record, &size, delimiter, file) > 0;)
		if (!strncmp(*record, prefix, strlen(prefix)))
			return *record + strlen(prefix);
	return nullptr;
}
