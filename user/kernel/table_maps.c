#include "kernel/table_maps.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "kernel/bloom_map.h"

static const struct filter *get_filter(const struct tables *tables, enum filter_role role)
{
	if (role == FILTER_NAMES)
		return &tables->names.blocked.filter;
	if (role >= FILTER_IPV4_NETWORKS)
		return &tables->addresses[role - FILTER_IPV4_NETWORKS].network_filter;
	return &tables->addresses[role].host_filter;
}

static bool has_bloom_map(const struct tables *tables, enum filter_role role)
{
	return tables->filter_kind == FILTER_KERNEL && get_filter(tables, role)->keys;
}

static int create_cache_lines(const struct table_builder *builder)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	autoclose int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, map_descriptors[MAP_CACHE_LINES].name,
					  sizeof(u32), CACHE_LINE_SIZE,
					  max(builder->tables.cache_line_count, 1), &options);
	struct mapping cache_lines;
	int err;

	if (fd < 0)
		return fail(
			fd,
			"cannot allocate the tables in the kernel: %m; --fpr needs less memory");
	TRY(map_mmap(fd, PROT_READ | PROT_WRITE, SIZE_MAX, &cache_lines));
	table_builder_copy_cache_lines(builder, cache_lines.data);
	mapping_free(&cache_lines);
	err = bpf_map_freeze(fd);
	return err ? fail(err, "cannot freeze the tables: %m") : take_fd(fd);
}

static int create_map(void *context, enum map_kind kind)
{
	const struct table_builder *builder = context;
	enum filter_role role = kind - MAP_FIRST_BLOOM;

	if (kind == MAP_CACHE_LINES)
		return create_cache_lines(builder);
	return bloom_map_create(get_filter(&builder->tables, role),
				&builder->kernel_filter_keys[role]);
}

int table_maps_create(struct table_maps *maps, const struct table_builder *builder)
{
	return table_maps_open(maps, &builder->tables, create_map, (void *)builder);
}

int table_maps_open(struct table_maps *maps, const struct tables *tables,
		    int (*open_map)(void *context, enum map_kind kind), void *context)
{
	for (enum map_kind kind = MAP_CACHE_LINES; kind < MAP_KINDS; kind++) {
		if (kind == MAP_CACHE_LINES || has_bloom_map(tables, kind - MAP_FIRST_BLOOM)) {
			int fd = TRY(open_map(context, kind));

			maps->maps[maps->count++] = (struct table_map){ kind, fd };
		}
	}
	return 0;
}

int table_maps_pin(const struct table_maps *maps, const char *pin_directory, u64 generation)
{
	TRY(directory_create(pathf("%s/" TABLES_DIRECTORY, pin_directory)));
	for (u32 i = 0; i < maps->count; i++)
		TRY(map_pin(maps->maps[i].fd, get_pin_path(pin_directory, maps->maps[i].kind,
							   .generation = generation)));
	return 0;
}

void table_maps_close(struct table_maps *maps)
{
	while (maps->count)
		close(maps->maps[--maps->count].fd);
}

int table_maps_get_fd(const struct table_maps *maps, enum map_kind kind)
{
	for (u32 i = 0; i < maps->count; i++)
		if (maps->maps[i].kind == kind)
			return maps->maps[i].fd;
	return -ENOENT;
}

int table_maps_mmap(const struct table_maps *maps, struct tables *tables,
		    struct mapping *cache_lines)
{
	TRY(map_mmap(table_maps_get_fd(maps, MAP_CACHE_LINES), PROT_READ, SIZE_MAX, cache_lines));
	tables->cache_lines = cache_lines->data;
	tables->peek_kernel_filter = bloom_map_may_contain;
	for (enum filter_role role = 0; role < FILTER_ROLES; role++)
		tables->kernel_filter_fds[role] = table_maps_get_fd(maps, MAP_FIRST_BLOOM + role);
	return 0;
}
