#include "kernel/counters.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "util/error.h"

#define COUNTER_NAME(id, member) #member,

const char *const counter_names[COUNTER_COUNT] = { COUNTERS(COUNTER_NAME) };

/* Allocates `count` zeroed counters for each CPU. Returns the number of CPUs, or -errno. */
static int allocate_per_cpu(size_t count, struct packet_counter **values)
{
	int cpu_count = libbpf_num_possible_cpus();

	if (cpu_count <= 0)
		return fail(cpu_count, "cannot read the number of CPUs from sysfs: %m");
	*values = calloc(cpu_count * count, sizeof(**values));
	return *values ? cpu_count : fail_out_of_memory();
}

static int read_sums(int fd, u32 key, struct packet_counter *sums, size_t count)
{
	autofree struct packet_counter *values = nullptr;
	int cpu_count = TRY(allocate_per_cpu(count, &values));
	int err = bpf_map_lookup_elem(fd, &key, values);

	if (err)
		return fail(err, "cannot read the counters: %m");
	memset(sums, 0, count * sizeof(*sums));
	for (size_t i = 0; i < cpu_count * count; i++) {
		sums[i % count].packets += values[i].packets;
		sums[i % count].bytes += values[i].bytes;
	}
	return 0;
}

int counters_read(int fd, struct counters *counters)
{
	return read_sums(fd, 0, get_packet_counter(counters, 0), COUNTER_CAPACITY);
}

int list_counter_read(int fd, u32 slot, struct packet_counter *counter)
{
	return read_sums(fd, slot, counter, 1);
}

int list_counter_clear(int fd, u32 slot)
{
	autofree struct packet_counter *zeroes = nullptr;
	int err;

	TRY(allocate_per_cpu(1, &zeroes));
	err = bpf_map_update_elem(fd, &slot, zeroes, BPF_ANY);
	return err ? fail(err, "cannot clear list counter %u: %m", slot) : 0;
}
