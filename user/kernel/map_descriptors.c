#include "kernel/map_descriptors.h"

#include "util/util.h"

#define BLOOM_MAP(role, map_name) \
	[MAP_FIRST_BLOOM + (role)] = { .name = (map_name), .scope = MAP_SCOPE_GENERATION }

const struct map_descriptor map_descriptors[MAP_KINDS] = {
	[MAP_SETTINGS] = { ".rodata.setup", .scope = MAP_SCOPE_PROGRAM },
	[MAP_CONTROL] = { ".data.control", .scope = MAP_SCOPE_INSTANCE, .pin_name = "control" },
	[MAP_COUNTERS] = { "counters", .scope = MAP_SCOPE_DIRECTION },
	[MAP_LIST_COUNTERS] = { "list_counters", .scope = MAP_SCOPE_DIRECTION },
	[MAP_LIVE] = { "live", .scope = MAP_SCOPE_INSTANCE },
	[MAP_DROP_LOG] = { "drop_log", .scope = MAP_SCOPE_INSTANCE },
	[MAP_LOG_BUDGET] = { "log_budget", .scope = MAP_SCOPE_INSTANCE },
	[MAP_FLOW_TAGS] = { "flow_tags", .scope = MAP_SCOPE_INSTANCE, .is_for_names = true },
	[MAP_FLOWS] = { "flows", .scope = MAP_SCOPE_INSTANCE, .is_for_names = true },
	[MAP_LIVE_SCRATCH] = { "live_scratch", .scope = MAP_SCOPE_PROGRAM },
	[MAP_NAME_SCRATCH] = { "name_scratch", .scope = MAP_SCOPE_PROGRAM, .is_for_names = true },
	[MAP_REPLY_SCRATCH] = { "reply_scratch", .scope = MAP_SCOPE_PROGRAM, .is_for_names = true },
	[MAP_CACHE_LINES] = { "cache_lines", .scope = MAP_SCOPE_GENERATION },
	BLOOM_MAP(FILTER_IPV4_HOSTS, "bloom_ipv4"),
	BLOOM_MAP(FILTER_IPV6_HOSTS, "bloom_ipv6"),
	BLOOM_MAP(FILTER_IPV4_NETWORKS, "bloom_ipv4_nets"),
	BLOOM_MAP(FILTER_IPV6_NETWORKS, "bloom_ipv6_nets"),
	BLOOM_MAP(FILTER_NAMES, "bloom_names"),
};

enum map_kind map_find_kind(const char *name)
{
	enum map_kind kind = 0;

	while (kind < MAP_KINDS && !streq(name, map_descriptors[kind].name))
		kind++;
	return kind;
}

bool map_selectors_equal(struct map_selector a, struct map_selector b)
{
	enum map_scope scope = map_descriptors[a.kind].scope;

	return a.kind == b.kind && (scope != MAP_SCOPE_DIRECTION || a.direction == b.direction) &&
	       (scope != MAP_SCOPE_GENERATION || a.generation == b.generation);
}

const char *pin_path_format(struct path *buffer, const char *pin_directory,
			    struct map_selector selector)
{
	const struct map_descriptor *map = &map_descriptors[selector.kind];
	const char *name = map->pin_name ?: map->name;
	bool is_egress = map->scope == MAP_SCOPE_DIRECTION && selector.direction == EGRESS;

	if (map->scope == MAP_SCOPE_GENERATION)
		return path_format(buffer, "%s/" TABLES_DIRECTORY "/%llu_%s", pin_directory,
				   selector.generation, name);
	return path_format(buffer, "%s/%s%s", pin_directory, is_egress ? "egress_" : "", name);
}
