#include "kernel/maps.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/mman.h>

#define MEMLOCK_FIELD "memlock:"

int map_open_pin(const char *path)
{
	int fd = bpf_obj_get(path);

	return fd >= 0 ? fd : fail(fd, "cannot open %s: %m", path);
}

int map_open_id(u32 id)
{
	int fd = bpf_map_get_fd_by_id(id);

	return fd >= 0 ? fd : fail(fd, "cannot open BPF map %u: %m", id);
}

int map_pin(int fd, const char *path)
{
	int err;

	unlink(path);
	err = bpf_obj_pin(fd, path);
	return err ? fail(err, "cannot pin %s: %m", path) : 0;
}

int map_get_info(int fd, struct bpf_map_info *info)
{
	u32 size = sizeof(*info);
	int err;

	memset(info, 0, size);
	err = bpf_obj_get_info_by_fd(fd, info, &size);
	return err ? fail(err, "cannot inspect a BPF map: %m") : 0;
}

int map_mmap(int fd, int protection, size_t max_size, struct mapping *mapping)
{
	struct bpf_map_info info;
	size_t size;
	void *data;

	TRY(map_get_info(fd, &info));
	size = min((size_t)round_up(info.value_size, 8) * info.max_entries, max_size);
	data = mmap(nullptr, size, protection, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		return fail(-errno, "cannot mmap the BPF map %s: %m", info.name);
	*mapping = (struct mapping){ data, size };
	return 0;
}

int map_get_memory(int fd, u64 *bytes)
{
	const char *path = pathf("/proc/self/fdinfo/%d", fd);
	FILE *info = fopen(path, "re");
	char line[128];

	if (!info)
		return fail(-errno, "cannot read %s: %m", path);
	*bytes = 0;
	while (fgets(line, sizeof(line), info))
		if (!strncmp(line, MEMLOCK_FIELD, strlen(MEMLOCK_FIELD)))
			*bytes = strtoull(line + strlen(MEMLOCK_FIELD), nullptr, 10);
	fclose(info);
	return 0;
}
