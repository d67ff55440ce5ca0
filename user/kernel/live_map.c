#include "kernel/live_map.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "kernel/maps.h"

#define MAX_OPEN_ATTEMPTS 8

static const u32 only_key;

/* Takes ownership of `*fd` on success. */
static int mmap_for_editing(int *fd, struct live_map *map)
{
	struct mapping memory;

	TRY(map_mmap(*fd, PROT_READ | PROT_WRITE, SIZE_MAX, &memory));
	*map = (struct live_map){ memory.data, memory.size, take_fd(*fd) };
	return 0;
}

/* For a caller without the lock, the array can be replaced between the two calls. */
int live_map_open_fd(int outer_fd)
{
	int fd = -ENOENT;

	for (int attempt = 0; fd == -ENOENT && attempt < MAX_OPEN_ATTEMPTS; attempt++) {
		u32 id;
		int err = bpf_map_lookup_elem(outer_fd, &only_key, &id);

		if (err)
			return fail(err, "cannot look up the live table: %m");
		fd = map_open_id(id);
	}
	return fd;
}

int live_map_open(int outer_fd, struct live_map *map)
{
	autoclose int fd = live_map_open_fd(outer_fd);

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	return mmap_for_editing(&fd, map);
}

int live_map_read_header(int outer_fd, struct live_header *header)
{
	__cleanup(mapping_free) struct mapping memory = {};
	autoclose int fd = live_map_open_fd(outer_fd);

	*header = (struct live_header){};
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	TRY(map_mmap(fd, PROT_READ, sizeof(*header), &memory));
	memcpy(header, memory.data, memory.size);
	return 0;
}

int live_map_create(u32 chunk_count, struct live_map *map)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	autoclose int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "live_table", sizeof(u32),
					  sizeof(union live_chunk), chunk_count, &options);

	if (fd < 0)
		return fail(fd, "cannot allocate the live table in the kernel: %m");
	return mmap_for_editing(&fd, map);
}

int live_map_install(int outer_fd, const struct live_map *map)
{
	int err = bpf_map_update_elem(outer_fd, &only_key, &map->fd, BPF_ANY);

	return err ? fail(err, "cannot install the live table: %m") : 0;
}

void live_map_close(struct live_map *map)
{
	if (map->chunks) {
		munmap(map->chunks, map->size);
		close(map->fd);
	}
	*map = (struct live_map){};
}
