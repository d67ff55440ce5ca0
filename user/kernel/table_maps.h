/* The maps that hold the static tables of one generation. */
#pragma once

#include "kernel/maps.h"
#include "table/builder.h"

/* Zero-initialized, it is closed. */
struct table_maps {
	u32 count;
	struct table_map {
		enum map_kind kind;
		int fd;
	} maps[1 + FILTER_ROLES];
};

/* Creates and fills the maps for `builder`. The array of cache lines is frozen afterwards. */
int table_maps_create(struct table_maps *maps, const struct table_builder *builder);
/* Opens the maps that `tables` needs, through `open_map`, which returns a descriptor or -errno. */
int table_maps_open(struct table_maps *maps, const struct tables *tables,
		    int (*open_map)(void *context, enum map_kind kind), void *context);
int table_maps_pin(const struct table_maps *maps, const char *pin_directory, u64 generation);
void table_maps_close(struct table_maps *maps);

/* Returns the descriptor of a map, which `maps` owns, or -ENOENT with no message. */
int table_maps_get_fd(const struct table_maps *maps, enum map_kind kind);
/* Makes `tables` searchable on the host, for as long as `maps` and `cache_lines` stay open. */
int table_maps_mmap(const struct table_maps *maps, struct tables *tables,
		    struct mapping *cache_lines);
