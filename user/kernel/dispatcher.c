/*
 * The paths are those of libxdp's documented protocol. libxdp's own query takes an exclusive lock,
 * and libxdp_clean_references() evicts the programs of dispatchers in other network namespaces.
 */
#include "kernel/dispatcher.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>

#include "kernel/loaded_program.h"
#include "kernel/peer_namespaces.h"

#define DISPATCHER_PREFIX "dispatch-"
#define LINK_SUFFIX "-link"

#define get_libxdp_directory() pathf("%s/xdp", getenv("LIBXDP_BPFFS") ?: "/sys/fs/bpf")

/* Sets `program_id` to the program of the link that is pinned at `path`. */
static int read_link_program(const char *path, u32 *program_id)
{
	autoclose int fd = bpf_obj_get(path);
	struct bpf_link_info link = {};
	u32 size = sizeof(link);
	int err = fd < 0 ? fd : bpf_obj_get_info_by_fd(fd, &link, &size);

	*program_id = link.prog_id;
	return err ? fail(err, "cannot inspect %s: %m", path) : 0;
}

int dispatcher_query_members(u32 ifindex, u32 dispatcher_id, u32 member_ids[MAX_DISPATCHER_MEMBERS])
{
	int count = 0;

	for (; count < MAX_DISPATCHER_MEMBERS; count++) {
		int err = read_link_program(
			pathf("%s/" DISPATCHER_PREFIX "%u-%u/prog%d" LINK_SUFFIX,
			      get_libxdp_directory(), ifindex, dispatcher_id, count),
			&member_ids[count]);

		if (err == -ENOENT)
			break;
		TRY(err);
	}
	return count;
}

static bool is_link_of_instance(const char *instance_name, const char *link_path)
{
	struct loaded_program program;
	u32 id;

	return !read_link_program(link_path, &id) &&
	       !loaded_program_identify(id, instance_name, &program) && program.is_ours;
}

/* `link_path` ends in dispatch-IFINDEX-ID/progN-link. */
static void remove_link_if_stale(const char *instance_name, char *link_path)
{
	char *rest = link_path + strlen(get_libxdp_directory()) + strlen("/" DISPATCHER_PREFIX);
	int ifindex = (int)strtol(rest, &rest, 10);
	u32 dispatcher_id = strtoul(rest + 1, nullptr, 10), attached_id = 0;

	if (bpf_xdp_query_id(ifindex, 0, &attached_id) || attached_id == dispatcher_id ||
	    !is_link_of_instance(instance_name, link_path) ||
	    peer_namespaces_may_run(dispatcher_id))
		return;
	if (attached_id) {
		path_remove(dirname(link_path));
		return;
	}
	/* The interface may be in an unknown namespace, where the other members still run. */
	unlink(pathf("%.*s-prog", (int)(strlen(link_path) - strlen(LINK_SUFFIX)), link_path));
	unlink(link_path);
	rmdir(dirname(link_path));
}

void remove_stale_dispatchers(const char *instance_name)
{
	const char *directory = get_libxdp_directory();
	autoclose int lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	__cleanup(globfree) glob_t links = {};

	if (lock_fd < 0 || flock(lock_fd, LOCK_EX) ||
	    paths_find(pathf("%s/" DISPATCHER_PREFIX "*-*/prog*" LINK_SUFFIX, directory), &links))
		return;
	for (size_t i = 0; i < links.gl_pathc; i++)
		remove_link_if_stale(instance_name, links.gl_pathv[i]);
}
