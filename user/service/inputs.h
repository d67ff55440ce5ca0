/* The inputs of a load: local lists, cached feeds, gateways and resolvers. */
#pragma once

#include "service/config.h"

struct inputs {
	struct load_options request;
	u64 fingerprint; /* a hash of the content of all inputs; never 0 */
	string_vec local_paths;
	u64 metadata_hash;   /* of `local_paths`, from before their content was hashed */
	u32 busy_file_count; /* of the local lists that are open for writing */
};

/* Appends the paths of the resolver files and of the local lists of `config` to `paths`. */
int inputs_list_local_paths(const struct config *config, string_vec *paths);

/* Fills the zeroed `inputs` from `config` and the current system state. Returns 0 or -errno. */
int inputs_collect(struct inputs *inputs, const struct config *config);
/* Returns true if a local file was modified after inputs_collect() began. */
bool inputs_are_stale(const struct inputs *inputs);
void inputs_free(struct inputs *inputs);
