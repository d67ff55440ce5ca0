#include "instance/view.h"

#include <fcntl.h>
#include <sys/file.h>

#define MAX_OPEN_ATTEMPTS 16

/* Tells a change in progress from one that was interrupted. It holds a shared lock for one call. */
static bool is_being_changed(const struct instance *instance)
{
	autoclose int fd = open(get_lock_path(instance), O_RDONLY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB);
}

int view_open_journal(struct instance_view *view, struct journal *journal)
{
	struct instance *instance = &view->instance;
	autoclose int outer_fd =
		instance_open_map(instance, (struct map_selector){ .kind = MAP_LIVE });
	int state = TRY(journal_open_enforced(journal, instance->name, TRY(outer_fd)));

	if (state != JOURNAL_ENFORCED && !is_being_changed(instance))
		report_notice("the enforced live entries differ from %s; `bloomwall reload` "
			      "applies that file",
			      get_journal_path(instance->name));
	return state;
}

static int stop_at_other_generation(void *generation, const struct attached_program *attached)
{
	return attached->program.generation == *(u64 *)generation ? 0 : -ESTALE;
}

void view_report_interrupted_update(const struct instance_view *view)
{
	const struct instance *instance = &view->instance;

	if (instance->control->update_in_progress &&
	    attachments_visit_programs(&instance->attachments, stop_at_other_generation,
				       &(u64){ instance->generation }) &&
	    !is_being_changed(instance))
		report_notice("an interrupted change has left some hooks with other rules; run "
			      "`bloomwall reload`");
}

static int open_live_rules(struct instance_view *view)
{
	__cleanup(journal_close) struct journal journal = {};

	if (TRY(view_open_journal(view, &journal)) == JOURNAL_NOT_LOADED)
		return 0;
	TRY(live_index_open(&view->live_index, get_live_index_directory(view->instance.name),
			    &journal));
	/* The kernel may enforce entries that can no longer be read here. */
	if (journal.damage.unreadable_size || journal.damage.missing_size)
		return fail(-EBADMSG, "%s is damaged or truncated; run `bloomwall reload`",
			    journal.path.text);
	view->snapshot.policy.live = live_index_get_rules(&view->live_index);
	return 0;
}

static int open_tables(struct instance_view *view, bool is_optional)
{
	int err = generation_open(&view->instance, view->instance.generation, &view->generation);

	return err == -EPROTO && is_optional && view->snapshot.policy.rules.preset.fpr == 0 ? 0 :
											      err;
}

static int open_parts(struct instance_view *view, enum view_parts parts)
{
	TRY(instance_find(&view->instance, parts & (VIEW_ATTACHMENTS | VIEW_WRITABLE_CONTROL)));
	if (!view->instance.control)
		return 0;
	if (parts & VIEW_MANIFEST)
		TRY(generation_read_manifest(&view->instance, &view->manifest));
	if (parts & VIEW_POLICY)
		TRY(generation_open_snapshot(&view->instance, &view->snapshot));
	if (parts & (VIEW_TABLES | VIEW_OPTIONAL_TABLES))
		TRY(open_tables(view, parts & VIEW_OPTIONAL_TABLES));
	return parts & VIEW_LIVE_RULES ? open_live_rules(view) : 0;
}

/* Returns whether a concurrent change may have removed what the view was reading. */
static bool may_have_raced(const struct instance *instance, int err)
{
	return err == -ENOENT ||
	       (instance->control && (instance->control->generation != instance->generation ||
				      instance->control->update_in_progress));
}

int view_open(struct instance_view *view, const char *name, enum view_parts parts)
{
	for (int attempt = 1;; attempt++) {
		int err;

		view_close(view);
		TRY(instance_init(&view->instance, name));
		err = open_parts(view, parts);
		if (!err)
			return view->instance.control ? 0 : fail_instance_missing(&view->instance);
		if (attempt == MAX_OPEN_ATTEMPTS || !may_have_raced(&view->instance, err))
			return err == -ENOENT ? -EBADMSG : err;
	}
}

void view_close(struct instance_view *view)
{
	live_index_close(&view->live_index);
	generation_close(&view->generation);
	snapshot_close(&view->snapshot);
	view->snapshot = (struct snapshot){};
	manifest_free(&view->manifest);
	instance_close(&view->instance);
}
