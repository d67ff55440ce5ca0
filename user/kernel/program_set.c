#include "kernel/program_set.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <xdp/libxdp.h>

#include "kernel/loaded_program.h"

/* Before other members of the dispatcher, whose default is 50. They see the packets that pass. */
#define RUN_PRIORITY 10

static int make_spec(const struct program_set *set, enum direction direction, enum framing framing,
		     struct program_spec *spec)
{
	if (!set->settings)
		return fail(-EPROTO,
			    "cannot load the programs of generation %llu; run `bloomwall reload`",
			    set->generation);
	*spec = (struct program_spec){ direction, *set->settings, set->tables,
				       .pin_directory = set->pin_directory };
	spec->settings.has_link_header = framing == FRAMING_ETHERNET;
	return 0;
}

static int duplicate_fd(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 1);

	return copy < 0 ? fail(-errno, "cannot duplicate a program's descriptor: %m") : copy;
}

int program_set_adopt(struct program_set *set, enum direction direction, enum framing framing,
		      u32 id)
{
	if (!set->program_fds[direction][framing])
		set->program_fds[direction][framing] = TRY(loaded_program_open(id));
	return 0;
}

static void close_member(struct dispatcher_member *member)
{
	if (member->dispatcher)
		xdp_multiprog__close(member->dispatcher);
	else if (member->program)
		xdp_program__close(member->program);
	program_close(&member->object);
	*member = (struct dispatcher_member){};
}

/* Only a handle from the dispatcher has the member's priority and its support for fragments. */
int program_set_adopt_member(struct program_set *set, const struct interface *interface, u32 id)
{
	struct dispatcher_member *member = &set->members[interface->framing];
	struct xdp_multiprog *dispatcher;
	int err;

	if (member->program)
		return 0;
	dispatcher = xdp_multiprog__get_from_ifindex((int)interface->index);
	err = (int)libxdp_get_error(dispatcher);
	if (err)
		return fail(err, "cannot read the XDP dispatcher of %s: %m", interface->name);
	member->dispatcher = dispatcher;
	while ((member->program = xdp_multiprog__next_prog(member->program, dispatcher)))
		if (xdp_program__id(member->program) == id)
			return 0;
	close_member(member);
	return fail(-ESTALE, "cannot find program %u in the XDP dispatcher of %s", id,
		    interface->name);
}

int program_set_get_fd(struct program_set *set, enum direction direction, enum framing framing)
{
	autoobject struct bpf_object *object = nullptr;
	int *fd = &set->program_fds[direction][framing];
	struct program_spec spec;
	int loaded_fd;

	if (*fd)
		return *fd;
	TRY(make_spec(set, direction, framing, &spec));
	loaded_fd = TRY(program_load(&spec, &object));
	*fd = TRY(duplicate_fd(loaded_fd));
	return *fd;
}

static int open_member(struct dispatcher_member *member, const struct program_spec *spec)
{
	struct xdp_program *program;

	TRY(program_open(spec, &member->object));
	program = xdp_program__from_bpf_obj(member->object, "xdp.frags");
	if (libxdp_get_error(program))
		return fail_program_load((int)libxdp_get_error(program));
	member->program = program;
	/* libxdp does not infer frags from the section name, and jumbo frames need them. */
	if (xdp_program__set_run_prio(program, RUN_PRIORITY) ||
	    xdp_program__set_xdp_frags_support(program, true))
		return fail_program_load(-errno);
	return 0;
}

int program_set_get_member(struct program_set *set, enum framing framing, bool starts_in_standby,
			   struct xdp_program **program)
{
	struct dispatcher_member *member = &set->members[framing];
	struct program_spec spec;

	if (!member->program) {
		close_member(member);
		TRY(make_spec(set, INGRESS, framing, &spec));
		spec.settings.starts_in_standby = starts_in_standby;
		TRY(open_member(member, &spec));
	}
	*program = member->program;
	return 0;
}

/* Where the kernel has no dispatcher, libxdp has loaded an ordinary XDP program instead. */
void program_set_finish_member(struct program_set *set, enum framing framing)
{
	struct dispatcher_member *member = &set->members[framing];
	int fd = xdp_program__fd(member->program);
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size) && info.type == BPF_PROG_TYPE_EXT)
		return;
	if (info.type == BPF_PROG_TYPE_XDP && !set->program_fds[INGRESS][framing]) {
		int copy = duplicate_fd(fd);

		set->program_fds[INGRESS][framing] = max(copy, 0);
	}
	close_member(member);
}

void program_set_close(struct program_set *set)
{
	for (enum framing framing = 0; framing < FRAMINGS; framing++) {
		close_member(&set->members[framing]);
		for (enum direction direction = 0; direction < DIRECTIONS; direction++)
			if (set->program_fds[direction][framing])
				close(exchange(set->program_fds[direction][framing], 0));
	}
}
