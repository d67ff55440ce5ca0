/* An XDP program that is attached to nothing and has private counters, for BPF_PROG_TEST_RUN. */
#pragma once

#include "kernel/drop_ring.h"
#include "kernel/program.h"

struct test_run {
	struct bpf_object *object;
	int program_fd;
	struct drop_ring drops;
};

/* Loads `spec`. `live_key_types` is as in struct control, and `on_drop` receives every drop. */
int test_run_open(struct test_run *run, struct program_spec *spec, u32 live_key_types,
		  drop_visitor *on_drop, void *context);
/* Runs one Ethernet frame of `size` bytes through the program. */
int test_run_frame(struct test_run *run, const void *frame, size_t size);
int test_run_read_counters(const struct test_run *run, struct counters *counters);
void test_run_close(struct test_run *run);
