/* BPF maps and their pins. */
#pragma once

#include <linux/bpf.h>

#include "kernel/map_descriptors.h"
#include "util/vec.h"

/* These return a descriptor, or -errno. -ENOENT means that there is no such map. */
int map_open_pin(const char *path);
int map_open_id(u32 id);

/* Pins the map `fd` at `path`, replacing any pin there. */
int map_pin(int fd, const char *path);
int map_get_info(int fd, struct bpf_map_info *info);
/*
 * Maps up to `max_size` bytes of an array with BPF_F_MMAPABLE. `protection` is as for mmap(), which
 * takes time in proportion to the size.
 */
int map_mmap(int fd, int protection, size_t max_size, struct mapping *mapping);
/* Sets `bytes` to the memory that the kernel charges for the map `fd`. */
int map_get_memory(int fd, u64 *bytes);
