#include "service/watch_set.h"

#include "list/directory.h"
#include "util/file.h"

constexpr u32 NAME_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB;
constexpr u32 WRITE_EVENTS = IN_MODIFY | IN_CLOSE_WRITE;
/* The kernel's limit for one path lookup: see path_resolution(7). */
constexpr u32 MAX_SYMLINKS = 40;

struct watch_builder {
	struct watch_set *set;
	u32 symlink_count; /* in the current path */
	int error;	   /* the first failure; the remaining watches are still added */
	struct path failed_path;
};

static void record_failure(struct watch_builder *builder, int err, const char *path)
{
	if (builder->error)
		return;
	builder->error = err;
	path_format(&builder->failed_path, "%s", path);
}

static void add_watch(struct watch_builder *builder, const char *path, const char *child_name,
		      u32 mask)
{
	struct watch_set *set = builder->set;
	int descriptor =
		inotify_add_watch(set->inotify_fd, path, mask | IN_MASK_ADD | IN_EXCL_UNLINK);
	struct watch watch = { .descriptor = descriptor, .mask = mask };

	if (descriptor < 0) {
		/* The watch on the parent directory reports when such a path becomes valid. */
		if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
			record_failure(builder, -errno, path);
		return;
	}
	watch.child_name = child_name ? strdup(child_name) : nullptr;
	if ((child_name && !watch.child_name) || vec_push(&set->watches, watch)) {
		free(watch.child_name);
		record_failure(builder, -ENOMEM, path);
	}
}

static void watch_components(struct watch_builder *builder, const char *path, size_t offset);

/* `directory` contains the link `link_path`, and ends with a slash. */
static void watch_link_target(struct watch_builder *builder, const char *directory,
			      const char *link_path)
{
	struct path target = {};

	if (readlink(link_path, target.text, sizeof(target.text) - 1) < 0 ||
	    ++builder->symlink_count > MAX_SYMLINKS)
		return;
	if (*target.text == '/')
		watch_components(builder, target.text, 0);
	else
		watch_components(builder, pathf("%s%s", directory, target.text), strlen(directory));
}

/*
 * Watches each component of `path` from `offset` on, up to the first missing one. A component is
 * watched before it is read, so a concurrent change is either seen here or reported as an event.
 */
static void watch_components(struct watch_builder *builder, const char *path, size_t offset)
{
	for (size_t length = strlen(path), end; offset < length; offset = end + 1) {
		struct path directory, component;
		struct stat status;
		bool may_be_file;

		end = offset + strcspn(path + offset, "/");
		if (end == offset)
			continue;
		path_format(&directory, "%.*s", (int)offset, path);
		path_format(&component, "%.*s", (int)end, path);
		/* Writes to a device such as /dev/null do not change a list. */
		may_be_file =
			end == length && (stat(component.text, &status) || S_ISREG(status.st_mode));
		add_watch(builder, directory.text, component.text + offset,
			  NAME_EVENTS | (may_be_file ? WRITE_EVENTS : 0));
		if (lstat(component.text, &status))
			return;
		if (S_ISLNK(status.st_mode))
			watch_link_target(builder, directory.text, component.text);
	}
}

static int watch_tree_entry(void *context, const struct directory_entry *entry)
{
	struct watch_builder *builder = context;
	const char *name = basename(entry->path);

	builder->symlink_count = 0;
	watch_link_target(builder, pathf("%.*s", (int)(name - entry->path), entry->path),
			  entry->path);
	if (!entry->error && (S_ISDIR(entry->status->st_mode) || S_ISREG(entry->status->st_mode)))
		add_watch(builder, entry->path, nullptr, NAME_EVENTS | WRITE_EVENTS);
	return 0;
}

static int compare_descriptors(const void *left, const void *right)
{
	return ((const struct watch *)left)->descriptor - ((const struct watch *)right)->descriptor;
}

/* Returns the index of the first watch with `descriptor`, or the count if there is none. */
static size_t find_descriptor(const watch_vec *watches, int descriptor)
{
	size_t index = vec_partition_point(watch, watches, watch->descriptor < descriptor);

	return index < watches->count && watches->items[index].descriptor == descriptor ?
		       index :
		       watches->count;
}

static void watches_free(watch_vec *watches)
{
	vec_for_each(watch, watches)
		free(watch->child_name);
	vec_free(watches);
}

int watch_set_rebuild(struct watch_set *set, const string_vec *roots)
{
	__cleanup(watches_free) watch_vec previous = exchange(set->watches, (watch_vec){});
	struct watch_builder builder = { .set = set };

	if (set->inotify_fd < 0)
		set->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (set->inotify_fd < 0)
		return fail(-errno, "cannot create an inotify instance: %m%s",
			    errno == EMFILE ? " (see fs.inotify.max_user_instances)" : "");
	vec_for_each(root, roots) {
		int err;

		builder.symlink_count = 0;
		watch_components(&builder, *root, 0);
		err = directory_walk(*root, watch_tree_entry, &builder);
		if (err)
			record_failure(&builder, err, *root);
	}
	if (set->watches.count)
		qsort(set->watches.items, set->watches.count, sizeof(struct watch),
		      compare_descriptors);
	vec_for_each(watch, &previous)
		if (find_descriptor(&set->watches, watch->descriptor) == set->watches.count)
			inotify_rm_watch(set->inotify_fd, watch->descriptor);

	if (builder.error == -ENOSPC)
		return fail(-ENOSPC,
			    "cannot watch %s: the limit fs.inotify.max_user_watches is reached",
			    builder.failed_path.text);
	if (builder.error)
		return fail(builder.error, "cannot watch %s: %m", builder.failed_path.text);
	return 0;
}

static bool matches_event(const struct watch *watch, u32 mask, const char *name)
{
	/* The kernel has removed the watch, since its inode was deleted or unmounted. */
	if (mask & IN_IGNORED)
		return true;
	if (!(mask & watch->mask))
		return false;
	return watch->child_name ? streq(name, watch->child_name) :
				   !*name || is_list_file_name(name);
}

bool watch_set_matches(const struct watch_set *set, int descriptor, u32 mask, const char *name)
{
	const watch_vec *watches = &set->watches;

	for (size_t i = find_descriptor(watches, descriptor);
	     i < watches->count && watches->items[i].descriptor == descriptor; i++)
		if (matches_event(&watches->items[i], mask, name))
			return true;
	return false;
}

void watch_set_free(struct watch_set *set)
{
	watches_free(&set->watches);
	close_fd(&set->inotify_fd);
}
