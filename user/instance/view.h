/*
 * Read-only access to an instance. A view takes no lock, repairs nothing and never waits: the
 * files of a generation do not change, and it starts again if a commit removes them meanwhile.
 */
#pragma once

#include "instance/generation.h"
#include "live/index.h"
#include "live/reader.h"

enum view_parts {
	VIEW_ATTACHMENTS = INSTANCE_WITH_ATTACHMENTS,
	VIEW_WRITABLE_CONTROL = INSTANCE_WRITABLE_CONTROL,
	VIEW_MANIFEST = 1 << 2,
	VIEW_POLICY = 1 << 3,
	VIEW_LIVE_RULES = 1 << 4, /* as snapshot.policy.live */
	VIEW_TABLES = 1 << 5,
	/* Like VIEW_TABLES, but exact tables that another version loaded stay closed. */
	VIEW_OPTIONAL_TABLES = 1 << 6,
};

/* Zero-initialized, it is closed. */
struct instance_view {
	struct instance instance;
	struct manifest manifest;
	struct snapshot snapshot;
	struct generation generation;
	struct live_index live_index;
};

/*
 * Opens the given `parts` of the instance `name`. Returns -ENOENT only if it does not exist, and
 * view->instance then has the attachments.
 */
int view_open(struct instance_view *view, const char *name, enum view_parts parts);
/* Opens the journal as the kernel enforces it, with a notice if the two differ. See live/reader.h.
 */
int view_open_journal(struct instance_view *view, struct journal *journal);
/* Gives a notice if a killed command has left hooks with different generations. */
void view_report_interrupted_update(const struct instance_view *view);
void view_close(struct instance_view *view);
