#include "list/directory.h"

#include <fts.h>

#include "list/span.h"

DEFINE_CLEANUP(FTS *, fts_close)

/* Backups by editors and package managers would restore entries that were deleted. */
static bool is_backup_file_name(const char *name)
{
	const char *extension = strrchr(name, '.') ?: "";

	return *name == '#' || strchr(name, '\0')[-1] == '~' ||
	       span_equals_any(span_from_string(extension),
			       WORDS(".bak", ".orig", ".swp", ".dpkg-old", ".dpkg-dist",
				     ".dpkg-new", ".rpmnew", ".rpmsave"));
}

static bool is_documentation_file_name(const char *name)
{
	struct span rest = span_from_string(name), stem = span_take_field(&rest, '.');

	return span_equals_any(stem, WORDS("readme", "license", "licence", "copying"));
}

bool is_list_file_name(const char *name)
{
	return *name && *name != '.' && !is_backup_file_name(name) &&
	       !is_documentation_file_name(name);
}

static int compare_names(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

static int visit_node(const FTSENT *node, directory_visitor *visit, void *context)
{
	struct directory_entry entry = { .path = node->fts_path };

	switch (node->fts_info) {
	case FTS_DP: /* the post-order visit of a directory */
	case FTS_DC: /* a cycle */
		return 0;
	case FTS_D:
	case FTS_F:
	case FTS_DEFAULT:
		entry.status = node->fts_statp;
		break;
	default:
		entry.error = -(node->fts_errno ?: ENOENT);
	}
	return visit(context, &entry);
}

int directory_walk(const char *root, directory_visitor *visit, void *context)
{
	char *roots[] = { (char *)root, nullptr };
	__cleanup(fts_close_pointer) FTS *tree =
		fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_names);

	if (!tree)
		return fail(-errno, "cannot read %s: %m", root);
	for (FTSENT *node; (node = fts_read(tree));) {
		if (node->fts_level && !is_list_file_name(node->fts_name))
			fts_set(tree, node, FTS_SKIP);
		else
			TRY(visit_node(node, visit, context));
	}
	return errno ? fail(-errno, "cannot read %s: %m", root) : 0;
}

static int collect_list_path(void *paths, const struct directory_entry *entry)
{
	if (!entry->error && S_ISDIR(entry->status->st_mode))
		return 0;
	return strings_add(paths, entry->path);
}

int directory_find_lists(const char *directory, string_vec *paths)
{
	size_t initial_count = paths->count;

	TRY(directory_walk(directory, collect_list_path, paths));
	/* A missing mount is more likely than an intent to block nothing. */
	if (paths->count == initial_count)
		return fail(-ENOENT, "the directory %s contains no list files", directory);
	return 0;
}
