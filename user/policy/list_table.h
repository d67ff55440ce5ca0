/* The stored form of a load's lists, in images and snapshots: fixed-size rows, and their labels. */
#pragma once

#include "policy/rules.h"

#define LIST_ROW_SIZE 40

/* Appends a row for each of `lists` to `rows`, and its terminated label to `labels`. */
int list_table_encode(const list_vec *lists, byte_vec *rows, byte_vec *labels);
/* Appends the stored lists to `lists`. Returns -EBADMSG, with no message, if they are invalid. */
int list_table_decode(const byte_vec *rows, const byte_vec *labels, list_vec *lists);
