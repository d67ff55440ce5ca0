/* Output that several commands share. */
#pragma once

#include "shared/counters.h"
#include "util/error.h"
#include "util/text.h"

/* Prints `value` on a line of its own, and releases it. nullptr counts as a failed allocation. */
int print_json(json_t *value);
json_t *packet_counter_to_json(struct packet_counter counter);
json_t *counters_to_json(const struct counters *counters);

/* These print a table of counts. The label is the last column, since it may be long. */
void print_counter_heading(const char *label);
void print_counter_row(struct packet_counter counter, const char *label);
/* Prints every verdict, and each event counter that is not zero. */
void print_counters(const struct counters *counters, const char *heading);

/* The message sink. It writes to standard error, and replaces any progress line there. */
void print_message(enum message_kind kind, const char *text);
void clear_progress(void);
/* Fails if any part of standard output could not be written. */
int flush_output(void);
