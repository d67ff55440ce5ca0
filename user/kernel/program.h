/* Opens and loads the BPF objects that are embedded in this binary. */
#pragma once

#include "kernel/table_maps.h"

#define PROGRAM_NAME "bloomwall"

struct bpf_object;

struct program_spec {
	enum direction direction;
	struct settings settings;
	const struct table_maps *tables;
	const char *pin_directory; /* of the shared maps; nullptr for a program with private ones */
	int live_map_fd;	   /* for such a program, the instance's `live` map; 0 for none */
};

void program_close(struct bpf_object **object);
#define autoobject __cleanup(program_close)

/* Sets `object` to a configured object that is not loaded yet, as libxdp requires. */
int program_open(const struct program_spec *spec, struct bpf_object **object);
/* Loads a program, and pins its missing shared maps. Returns a descriptor that `object` owns. */
int program_load(const struct program_spec *spec, struct bpf_object **object);
/* Creates and pins the missing shared maps, and loads no program. */
int program_create_maps(const struct program_spec *spec);
/* Frees the flow table. Call it once no program of the instance reads names. */
void program_unpin_name_maps(const char *pin_directory);

/* Sets the message for the error `err` from loading a program, and returns `err`. */
int fail_program_load(int err);
/* Returns a hash that changes with the programs, and so with the meaning of struct settings. */
u64 program_get_fingerprint(void);
