/* Compares map_descriptors with the maps of the BPF objects. Opening an object needs no kernel. */
#include "kernel/map_descriptors.h"

#include <bpf/libbpf.h>

#include "kernel/program.h"
#include "kernel/program_objects.h"

#include "assertions.h"

/* The compiler's sections for string literals and constant tables. */
static bool is_compiler_constant(const char *map_name)
{
	return streq(map_name, "bloomwal.rodata") || strstr(map_name, ".rodata.str") ||
	       strstr(map_name, ".rodata.cst");
}

static void mark_described_maps(const u8 *elf, size_t size, bool is_used[MAP_KINDS])
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = PROGRAM_NAME);
	autoobject struct bpf_object *object = bpf_object__open_mem(elf, size, &options);
	struct bpf_map *map;

	assert_non_null(object);
	bpf_object__for_each_map(map, object) {
		enum map_kind kind = map_find_kind(bpf_map__name(map));

		if (kind < MAP_KINDS)
			is_used[kind] = true;
		else if (!is_compiler_constant(bpf_map__name(map)))
			fail_msg("map %s has no row in map_descriptors", bpf_map__name(map));
	}
}

static void each_map_has_a_row_and_each_row_has_a_map(void **)
{
	bool is_used[MAP_KINDS] = {};

	mark_described_maps(egress_elf, sizeof(egress_elf), is_used);
	mark_described_maps(xdp_elf, sizeof(xdp_elf), is_used);
	mark_described_maps(xdp_lean_elf, sizeof(xdp_lean_elf), is_used);
	for (enum map_kind kind = 0; kind < MAP_KINDS; kind++)
		if (!is_used[kind])
			fail_msg("no BPF object has the map %s", map_descriptors[kind].name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_map_has_a_row_and_each_row_has_a_map),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
