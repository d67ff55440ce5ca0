/* The array that holds the live table. Programs reach it through the outer map `live`. */
#pragma once

#include "shared/live_layout.h"

/* Zero-initialized, it is closed. */
struct live_map {
	union live_chunk *chunks;
	size_t size;
	int fd;
};

/* Returns a descriptor of the installed array, -ENOENT if there is none, or -errno. */
int live_map_open_fd(int outer_fd);
/* Maps the installed array for editing. `map` stays closed if there is none. */
int live_map_open(int outer_fd, struct live_map *map);
/* Copies the header of the installed table, or zeroes `header` if there is none. */
int live_map_read_header(int outer_fd, struct live_header *header);
int live_map_create(u32 chunk_count, struct live_map *map);
/* Makes the programs use `map`. The kernel waits for the packets that are in flight. */
int live_map_install(int outer_fd, const struct live_map *map);
void live_map_close(struct live_map *map);
