/* Inspection of programs that are in the kernel, whoever loaded them. */
#pragma once

#include "kernel/maps.h"

struct loaded_program {
	u32 id; /* 0 for none */
	bool is_dispatcher;
	bool is_ours;	/* it belongs to the instance */
	u64 generation; /* if it is ours */
};

/* Remembers identified programs, since many interfaces share each one. */
struct program_cache {
	const char *instance_name;
	VEC(struct loaded_program) programs;
};

typedef int map_visitor(void *context, int fd, const struct bpf_map_info *info);

/* Returns a descriptor of the program `id`, -ENOENT if it has been unloaded, or -errno. */
int loaded_program_open(u32 id);
/* Fills `program` for the program `id`. Returns -ENOENT if it has been unloaded. */
int loaded_program_identify(u32 id, const char *instance_name, struct loaded_program *program);
int program_cache_identify(struct program_cache *cache, u32 id, struct loaded_program *program);
void program_cache_free(struct program_cache *cache);

/* Calls `visit` for each map of the program `id`. An unloaded program has none. */
int loaded_program_visit_maps(u32 id, map_visitor *visit, void *context);
/* Returns 1 if any program on the machine uses the map `map_id`, 0 if none does, or -errno. */
int map_query_in_use(u32 map_id);
