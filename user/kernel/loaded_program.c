#include "kernel/loaded_program.h"

#include <bpf/bpf.h>

#include "kernel/dispatcher.h"
#include "kernel/program.h"

/* The kernel's limit for one program. */
#define MAX_USED_MAPS 64

/* The open descriptor keeps the program, and with it its maps, from being freed. */
struct open_program {
	int fd;
	struct bpf_prog_info info;
	u32 map_ids[MAX_USED_MAPS];
};

static void close_program(struct open_program *program)
{
	close_fd(&program->fd);
}

int loaded_program_open(u32 id)
{
	int fd = bpf_prog_get_fd_by_id(id);

	return fd >= 0 ? fd : fail(fd, "cannot open BPF program %u: %m", id);
}

static int open_program(u32 id, struct open_program *program)
{
	u32 size = sizeof(program->info);
	int err;

	program->fd = TRY(loaded_program_open(id));
	program->info.nr_map_ids = MAX_USED_MAPS;
	program->info.map_ids = (uintptr_t)program->map_ids;
	err = bpf_obj_get_info_by_fd(program->fd, &program->info, &size);
	program->info.nr_map_ids = min(program->info.nr_map_ids, MAX_USED_MAPS);
	return err ? fail(err, "cannot inspect BPF program %u: %m", id) : 0;
}

/* Like open_program(), but an unloaded program is one without maps. */
static int open_program_if_loaded(u32 id, struct open_program *program)
{
	int err = open_program(id, program);

	return err == -ENOENT ? 0 : err;
}

static int visit_maps(const struct open_program *program, map_visitor *visit, void *context)
{
	for (u32 i = 0; i < program->info.nr_map_ids; i++) {
		autoclose int fd = map_open_id(program->map_ids[i]);
		struct bpf_map_info info;

		TRY(fd);
		TRY(map_get_info(fd, &info));
		TRY(visit(context, fd, &info));
	}
	return 0;
}

int loaded_program_visit_maps(u32 id, map_visitor *visit, void *context)
{
	__cleanup(close_program) struct open_program program = { .fd = -1 };

	TRY(open_program_if_loaded(id, &program));
	return visit_maps(&program, visit, context);
}

static int read_identity(void *identity, int fd, const struct bpf_map_info *info)
{
	autofree void *settings = nullptr;
	int err;

	if (map_find_kind(info->name) != MAP_SETTINGS || info->value_size < sizeof(struct identity))
		return 0;
	settings = malloc(info->value_size);
	if (!settings)
		return fail_out_of_memory();
	err = bpf_map_lookup_elem(fd, &(u32){ 0 }, settings);
	if (err)
		return fail(err, "cannot read BPF map %u: %m", info->id);
	memcpy(identity, settings, sizeof(struct identity));
	return 0;
}

int loaded_program_identify(u32 id, const char *instance_name, struct loaded_program *program)
{
	__cleanup(close_program) struct open_program opened = { .fd = -1 };
	struct identity identity = {};

	TRY(open_program(id, &opened));
	if (streq(opened.info.name, PROGRAM_NAME))
		TRY(visit_maps(&opened, read_identity, &identity));
	*program = (struct loaded_program){
		.id = id,
		.is_dispatcher = streq(opened.info.name, DISPATCHER_NAME),
		.is_ours = !strncmp(identity.instance_name, instance_name, INSTANCE_NAME_SIZE),
		.generation = identity.generation,
	};
	return 0;
}

int program_cache_identify(struct program_cache *cache, u32 id, struct loaded_program *program)
{
	vec_for_each(cached, &cache->programs) {
		*program = *cached;
		if (cached->id == id)
			return 0;
	}
	TRY(loaded_program_identify(id, cache->instance_name, program));
	return vec_push(&cache->programs, *program);
}

void program_cache_free(struct program_cache *cache)
{
	vec_free(&cache->programs);
}

int map_query_in_use(u32 map_id)
{
	u32 id = 0;
	int err;

	while (!(err = bpf_prog_get_next_id(id, &id))) {
		__cleanup(close_program) struct open_program program = { .fd = -1 };

		TRY(open_program_if_loaded(id, &program));
		for (u32 i = 0; i < program.info.nr_map_ids; i++)
			if (program.map_ids[i] == map_id)
				return 1;
	}
	return err == -ENOENT ? 0 : fail(err, "cannot list the BPF programs: %m");
}
