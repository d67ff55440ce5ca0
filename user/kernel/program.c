#include "kernel/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <xxhash.h>

#include "kernel/program_objects.h"

static struct bpf_object *open_object(const struct program_spec *spec)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = PROGRAM_NAME);
	const struct tables *tables = &spec->settings.tables;

	if (spec->direction == EGRESS)
		return bpf_object__open_mem(egress_elf, sizeof(egress_elf), &options);
	if (tables->exact && tables->filter_kind == FILTER_BLOCKED && !spec->settings.reads_names)
		return bpf_object__open_mem(xdp_lean_elf, sizeof(xdp_lean_elf), &options);
	return bpf_object__open_mem(xdp_elf, sizeof(xdp_elf), &options);
}

/* A map that is not created is used only by code that the verifier removes under these settings. */
static int configure_map(const struct program_spec *spec, struct bpf_map *map)
{
	enum map_kind kind = map_find_kind(bpf_map__name(map));
	int table_fd = table_maps_get_fd(spec->tables, kind);

	/* The compiler's own constants need no row in map_descriptors; any other map does. */
	if (kind == MAP_KINDS)
		return bpf_map__is_internal(map) ? 0 : -ENOENT;
	if (kind == MAP_SETTINGS)
		return bpf_map__set_initial_value(map, &spec->settings, sizeof(spec->settings));
	if (map_descriptors[kind].scope == MAP_SCOPE_GENERATION)
		return table_fd < 0 ? bpf_map__set_autocreate(map, false) :
				      bpf_map__reuse_fd(map, table_fd);
	if (map_descriptors[kind].is_for_names && !spec->settings.reads_names)
		return bpf_map__set_autocreate(map, false);
	if (kind == MAP_LIVE && spec->live_map_fd)
		return bpf_map__reuse_fd(map, spec->live_map_fd);
	if (map_descriptors[kind].scope == MAP_SCOPE_PROGRAM || !spec->pin_directory)
		return 0;
	return bpf_map__set_pin_path(
		map, get_pin_path(spec->pin_directory, kind, .direction = spec->direction));
}

/*
 * libbpf probes once whether the kernel accepts object names, and omits them all if that call
 * fails for any reason. No later command would recognise a nameless program as ours.
 */
static int check_object_names(void)
{
	autoclose int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "named", sizeof(u32), 1, 1, nullptr);
	struct bpf_map_info info;

	if (fd < 0)
		return fail_program_load(fd);
	TRY(map_get_info(fd, &info));
	return *info.name ? 0 : fail(-EAGAIN, "libbpf's probe for BPF object names failed");
}

void program_close(struct bpf_object **object)
{
	bpf_object__close(take_pointer(*object));
}

int program_open(const struct program_spec *spec, struct bpf_object **object)
{
	struct bpf_map *map;

	TRY(check_object_names());
	*object = open_object(spec);
	if (!*object)
		return fail_program_load(-errno);
	bpf_object__for_each_map(map, *object) {
		int err = configure_map(spec, map);

		if (err)
			return fail(err, "cannot configure the BPF map %s: %m", bpf_map__name(map));
	}
	return 0;
}

static struct bpf_program *get_entry_point(const struct bpf_object *object)
{
	return bpf_object__find_program_by_name(object, PROGRAM_NAME);
}

static int load_object(struct bpf_object *object)
{
	int err = bpf_object__load(object);

	return err ? fail_program_load(err) : 0;
}

int program_load(const struct program_spec *spec, struct bpf_object **object)
{
	TRY(program_open(spec, object));
	TRY(load_object(*object));
	return bpf_program__fd(get_entry_point(*object));
}

int program_create_maps(const struct program_spec *spec)
{
	autoobject struct bpf_object *object = nullptr;

	TRY(program_open(spec, &object));
	bpf_program__set_autoload(get_entry_point(object), false);
	return load_object(object);
}

void program_unpin_name_maps(const char *pin_directory)
{
	for (enum map_kind kind = 0; kind < MAP_KINDS; kind++)
		if (map_descriptors[kind].is_for_names &&
		    map_descriptors[kind].scope == MAP_SCOPE_INSTANCE)
			unlink(get_pin_path(pin_directory, .kind = kind));
}

int fail_program_load(int err)
{
	if (err == -ENOMEM)
		return fail_out_of_memory();
	if (err == -EPERM)
		return fail(err, "cannot load the BPF program: %m; run as root");
	return fail(err, "cannot load the BPF program: %m; BLOOMWALL_DEBUG=1 shows the log");
}

u64 program_get_fingerprint(void)
{
	return XXH3_64bits(xdp_elf, sizeof(xdp_elf));
}
