/*
 * A generation is the result of one load: tables, program settings, and a directory of files that
 * never change. All of them exist before its first program is attached.
 */
#pragma once

#include "instance/instance.h"
#include "instance/manifest.h"
#include "policy/snapshot.h"

#define MANIFEST_FILE "manifest" /* see manifest.h */
#define SNAPSHOT_FILE "rules"	 /* see policy/snapshot.h */
#define SETTINGS_FILE "settings" /* struct settings */
#define SPOOL_PREFIX "input-"	 /* and a number: the copy of a list that cannot be read twice */

/* What it takes to load programs. Zero-initialized, it is closed. */
struct generation {
	struct settings settings;
	struct table_maps tables;
};

/* An open file that is to become part of a generation. */
struct generation_file {
	char name[32];
	int fd;
};

typedef VEC(struct generation_file) generation_file_vec;

/* Creates an unnamed file in `directory`, or in memory for nullptr. Returns a borrowed descriptor.
 */
int generation_files_create(generation_file_vec *files, const char *directory, const char *name);
/* Appends the files of the active generation whose names match the glob `pattern`. */
int generation_files_open(generation_file_vec *files, const struct instance *instance,
			  const char *pattern);
/* Returns the borrowed descriptor of the file `name`, or -ENOENT with no message. */
int generation_files_find(const generation_file_vec *files, const char *name);
void generation_files_close(generation_file_vec *files);

/* Opens the generation `number`. Returns -EPROTO if another version of bloomwall loaded it. */
int generation_open(struct instance *instance, u64 number, struct generation *generation);
void generation_close(struct generation *generation);
/* These two read the active generation. They return -EBADMSG if its file is missing or damaged. */
int generation_read_manifest(const struct instance *instance, struct manifest *manifest);
int generation_open_snapshot(const struct instance *instance, struct snapshot *snapshot);

/* Assigns `generation` its number, stores it with `files`, and pins its tables. */
int generation_publish(struct instance *instance, struct generation *generation,
		       const generation_file_vec *files);
/* Removes the files and pins of all generations but the active one. */
int remove_stale_generations(const struct instance *instance);
