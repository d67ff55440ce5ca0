/* Classifies the names of CSV columns and JSON members. */
#pragma once

#include "list/span.h"

/* Returns whether a column or member called `name` is expected to contain addresses or names. */
bool is_key_heading(struct span name);
