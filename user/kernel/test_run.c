#include "kernel/test_run.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "kernel/counters.h"

static int get_map_fd(const struct test_run *run, enum map_kind kind)
{
	return bpf_object__find_map_fd_by_name(run->object, map_descriptors[kind].name);
}

int test_run_open(struct test_run *run, struct program_spec *spec, u32 live_key_types,
		  drop_visitor *on_drop, void *context)
{
	struct control control = { .log_expires_at = UINT64_MAX, .live_key_types = live_key_types };
	int err;

	spec->direction = INGRESS;
	spec->settings.has_link_header = spec->settings.logs_every_drop = true;
	run->program_fd = TRY(program_load(spec, &run->object));
	err = bpf_map_update_elem(get_map_fd(run, MAP_CONTROL), &(u32){ 0 }, &control, BPF_ANY);
	if (err)
		return fail(err, "cannot write the program's control map: %m");
	return drop_ring_open(&run->drops, get_map_fd(run, MAP_DROP_LOG), on_drop, context);
}

int test_run_frame(struct test_run *run, const void *frame, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = size);
	int err = bpf_prog_test_run_opts(run->program_fd, &options);

	if (err)
		return fail(err, "cannot run a frame of %zu bytes through the program: %m", size);
	return drop_ring_read(&run->drops, 0);
}

int test_run_read_counters(const struct test_run *run, struct counters *counters)
{
	return counters_read(get_map_fd(run, MAP_COUNTERS), counters);
}

void test_run_close(struct test_run *run)
{
	drop_ring_close(&run->drops);
	program_close(&run->object);
}
