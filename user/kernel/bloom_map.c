#include "kernel/bloom_map.h"

#include <bpf/bpf.h>

#include "kernel/map_descriptors.h"

/*
 * The kernel allocates max_entries * hashes * 7 / 5 bits, rounded up to a power of two, and does
 * not count insertions. Requesting three quarters of the planned bits rounds up to exactly those.
 */
static u32 get_max_entries(const struct filter *filter)
{
	return filter->cells * 3 / 4 * 5 / 7 / filter->hashes;
}

int bloom_map_create(const struct filter *filter, const u64_vec *keys)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_extra = filter->hashes);
	const char *name = map_descriptors[MAP_FIRST_BLOOM + filter->role].name;
	autoclose int fd = bpf_map_create(BPF_MAP_TYPE_BLOOM_FILTER, name, 0, sizeof(u64),
					  get_max_entries(filter), &options);

	if (fd < 0)
		return fail(fd, "cannot create the map %s for --filter kernel: %m", name);
	vec_for_each(key, keys) {
		int err = bpf_map_update_elem(fd, nullptr, key, BPF_ANY);

		if (err)
			return fail(err, "cannot fill the map %s for --filter kernel: %m", name);
	}
	return take_fd(fd);
}

bool bloom_map_may_contain(int fd, u64 hash)
{
	return bpf_map_lookup_elem(fd, nullptr, &hash) == 0;
}
