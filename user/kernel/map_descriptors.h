/* Every map of the BPF programs: its name, what shares it, and where it is pinned. */
#pragma once

#include "shared/settings.h"
#include "util/file.h"

/* The subdirectory of an instance's pins for maps with MAP_SCOPE_GENERATION. */
#define TABLES_DIRECTORY "tables"

enum map_kind {
	MAP_SETTINGS,
	MAP_CONTROL,
	MAP_COUNTERS,
	MAP_LIST_COUNTERS,
	MAP_LIVE,
	MAP_DROP_LOG,
	MAP_LOG_BUDGET,
	MAP_FLOW_TAGS,
	MAP_FLOWS,
	MAP_LIVE_SCRATCH,
	MAP_NAME_SCRATCH,
	MAP_REPLY_SCRATCH,
	MAP_CACHE_LINES,
	MAP_FIRST_BLOOM, /* one for each enum filter_role */
	MAP_KINDS = MAP_FIRST_BLOOM + FILTER_ROLES,
};

enum map_scope {
	MAP_SCOPE_PROGRAM,    /* private, and not pinned */
	MAP_SCOPE_GENERATION, /* a table, which the loader creates and fills */
	MAP_SCOPE_DIRECTION,  /* shared by all generations, in one direction */
	MAP_SCOPE_INSTANCE,   /* shared by all programs of the instance */
};

struct map_descriptor {
	const char *name; /* in the BPF object and in the kernel */
	enum map_scope scope;
	bool is_for_names;    /* created only for programs that read names */
	const char *pin_name; /* if it differs from `name` */
};

extern const struct map_descriptor map_descriptors[MAP_KINDS];

/* Identifies one map of an instance. Members that its scope does not need are ignored. */
struct map_selector {
	enum map_kind kind;
	enum direction direction;
	u64 generation;
};

/* Returns the kind of the map called `name`, or MAP_KINDS if there is none. */
enum map_kind map_find_kind(const char *name);
bool map_selectors_equal(struct map_selector a, struct map_selector b);

/* Formats the pin of a map that is not private, valid to the end of the enclosing block. */
#define get_pin_path(pin_directory, ...) \
	pin_path_format(&(struct path){}, pin_directory, (struct map_selector){ __VA_ARGS__ })
const char *pin_path_format(struct path *buffer, const char *pin_directory,
			    struct map_selector selector);
