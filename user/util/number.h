/* Parsers for numbers with units. */
#pragma once

#include "util/util.h"

/* Parses "90", "90s", "10m", "1h30m", "7d" or "2w" into `seconds`. */
int parse_duration(const char *text, u64 *seconds);
/* Parses a number with an optional k, M or G (powers of 1000) and an optional B into `bytes`. */
int parse_size(const char *text, u64 *bytes);
