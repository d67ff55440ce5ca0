#include "instance/generation.h"

#include <fcntl.h>
#include <stdio.h>
#include <xxhash.h>

#include "util/clock.h"

struct stored_settings {
	u64 checksum; /* seeded with the fingerprint of the programs */
	struct settings settings;
};

struct table_lookup {
	struct instance *instance;
	u64 number;
};

/* Takes ownership of `fd`, and returns it. */
static int add_file(generation_file_vec *files, const char *name, int fd)
{
	struct generation_file file = { .fd = fd };
	int err;

	snprintf(file.name, sizeof(file.name), "%s", name);
	err = vec_push(files, file);
	if (err)
		close(fd);
	return err ? err : fd;
}

int generation_files_create(generation_file_vec *files, const char *directory, const char *name)
{
	return add_file(files, name, TRY(temp_file_create(directory)));
}

int generation_files_open(generation_file_vec *files, const struct instance *instance,
			  const char *pattern)
{
	__cleanup(globfree) glob_t paths = {};

	TRY(paths_find(get_generation_path(instance, instance->generation, pattern), &paths));
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		int fd = open(paths.gl_pathv[i], O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return fail(-errno, "cannot read %s: %m", paths.gl_pathv[i]);
		TRY(add_file(files, basename(paths.gl_pathv[i]), fd));
	}
	return 0;
}

int generation_files_find(const generation_file_vec *files, const char *name)
{
	vec_for_each(file, files)
		if (streq(file->name, name))
			return file->fd;
	return -ENOENT;
}

void generation_files_close(generation_file_vec *files)
{
	vec_for_each(file, files)
		close(file->fd);
	vec_free(files);
}

static u64 compute_checksum(const struct settings *settings)
{
	return XXH3_64bits_withSeed(settings, sizeof(*settings), program_get_fingerprint());
}

/* Turns the error for a missing file into -EBADMSG, since -ENOENT means "no such instance". */
static int check_file_error(int err, const char *path)
{
	if (err == -ENOENT)
		return fail(-EBADMSG, "%s is missing; run `bloomwall load` with the lists", path);
	return err;
}

static int open_table_map(void *context, enum map_kind kind)
{
	const struct table_lookup *lookup = context;

	return instance_open_map(lookup->instance,
				 (struct map_selector){ kind, .generation = lookup->number });
}

int generation_open(struct instance *instance, u64 number, struct generation *generation)
{
	const char *path = get_generation_path(instance, number, SETTINGS_FILE);
	__cleanup(mapping_free) struct mapping file = {};
	const struct stored_settings *stored;

	TRY(check_file_error(file_map(path, &file), path));
	stored = file.data;
	if (file.size != sizeof(*stored) || stored->checksum != compute_checksum(&stored->settings))
		return fail(-EPROTO, "another version loaded this filter, or its state is damaged; "
				     "run `bloomwall reload`");
	generation->settings = stored->settings;
	return table_maps_open(&generation->tables, &generation->settings.tables, open_table_map,
			       &(struct table_lookup){ instance, number });
}

void generation_close(struct generation *generation)
{
	table_maps_close(&generation->tables);
}

int generation_read_manifest(const struct instance *instance, struct manifest *manifest)
{
	const char *path = get_generation_path(instance, instance->generation, MANIFEST_FILE);
	__cleanup(mapping_free) struct mapping file = {};
	int err;

	TRY(check_file_error(file_map(path, &file), path));
	err = manifest_parse(manifest, &file);
	if (err)
		manifest_free(manifest);
	if (err == -EBADMSG)
		return fail(err, "%s is damaged; run `bloomwall load` with the lists", path);
	return err;
}

int generation_open_snapshot(const struct instance *instance, struct snapshot *snapshot)
{
	const char *path = get_generation_path(instance, instance->generation, SNAPSHOT_FILE);

	return check_file_error(snapshot_open(snapshot, path), path);
}

static int exceed_generation(void *context, const struct attached_program *attached)
{
	u64 *number = context;

	*number = max(*number, attached->program.generation + 1);
	return 0;
}

int generation_publish(struct instance *instance, struct generation *generation,
		       const generation_file_vec *files)
{
	/* From the boot time, so that a stale pin never has the number of a later generation. */
	u64 number = max(get_boot_time_ns() / 1000, instance->control->generation + 1);
	struct identity *identity = &generation->settings.identity;
	struct stored_settings stored;

	TRY(attachments_visit_programs(&instance->attachments, exceed_generation, &number));
	snprintf(identity->instance_name, sizeof(identity->instance_name), "%s", instance->name);
	identity->generation = number;
	memcpy(&stored.settings, &generation->settings, sizeof(stored.settings));
	stored.checksum = compute_checksum(&stored.settings);

	TRY(directory_create(get_generation_path(instance, number, "")));
	vec_for_each(file, files)
		TRY(file_link(file->fd, get_generation_path(instance, number, file->name)));
	TRY(file_replace(get_generation_path(instance, number, SETTINGS_FILE),
			 &(struct iovec){ &stored, sizeof(stored) }, 1, 0600, DURABILITY_VOLATILE));
	return table_maps_pin(&generation->tables, instance->pin_directory.text, number);
}

/* The names that match `pattern` start with the number of a generation. */
static int remove_stale_paths(const struct instance *instance, const char *pattern)
{
	__cleanup(globfree) glob_t paths = {};

	TRY(paths_find(pattern, &paths));
	for (size_t i = 0; i < paths.gl_pathc; i++)
		if (strtoull(basename(paths.gl_pathv[i]), nullptr, 10) != instance->generation)
			TRY(path_remove(paths.gl_pathv[i]));
	return 0;
}

int remove_stale_generations(const struct instance *instance)
{
	TRY(remove_stale_paths(instance,
			       pathf("%s/" TABLES_DIRECTORY "/*", instance->pin_directory.text)));
	return remove_stale_paths(instance, pathf("%s/[0-9]*", instance->run_directory.text));
}
