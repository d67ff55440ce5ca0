/* The options of a load and its results, as JSON. Later versions read it to repeat the load. */
#pragma once

#include "instance/list_failure.h"
#include "instance/options.h"
#include "shared/counters.h"
#include "table/builder.h"
#include "util/file.h"

/* Where a list's drops are counted. */
struct list_slot {
	u32 slot; /* in the map list_counters */
	u64 label_hash;
};

struct manifest {
	struct load_options options;
	u64 requested_at_ns; /* boot time at which the load started; reloads inherit it */
	u64 read_at_ns;	     /* boot time at which the load began to read its lists */
	s64 loaded_at;	     /* Unix time */
	VEC(struct list_slot) list_slots; /* by list index */
	bool is_service_load;		  /* inherited by reloads */
	list_failure_vec failures;

	u32 filter; /* enum filter_kind */
	bool is_exact;
	struct filter_stats filter_stats[FILTER_ROLES];
	/* The instance's counters when the load took effect, summed over both directions. */
	u64 initial_passed, initial_false_positives;
};

/* Writes `manifest` to `fd`. `label` names the file in error messages. */
int manifest_write(int fd, const char *label, const struct manifest *manifest);
/* Fills a zeroed `manifest` from `file`. Returns -EBADMSG if it is invalid. */
int manifest_parse(struct manifest *manifest, const struct mapping *file);
void manifest_free(struct manifest *manifest);

/* For manifest_parse(): the format of bloomwall 0.1.0, whose running filters a reload takes over.
 */
int manifest_parse_fields(struct manifest *manifest, const struct mapping *file);
/* For the parsers: sets the option `name`. Returns -EBADMSG if either argument is invalid. */
int manifest_set_option(struct manifest *manifest, const char *name, const char *value);
