#include "kernel/xdp.h"

#include <linux/if_link.h>
#include <xdp/libxdp.h>

#include "kernel/bpffs.h"

const char *const attach_mode_names[MODES] = { "auto", "native", "generic" };

int xdp_query_hook(const struct interface *interface, struct program_cache *cache,
		   struct xdp_hook *hook)
{
	u32 ids[MAX_DISPATCHER_MEMBERS] = { interface->xdp_program_id };
	struct loaded_program program;
	int count = 1;

	*hook = (struct xdp_hook){};
	if (!interface->xdp_program_id)
		return 0;
	TRY(program_cache_identify(cache, interface->xdp_program_id, &program));
	if (program.is_dispatcher) {
		hook->has_dispatcher = true;
		count = TRY(dispatcher_query_members(interface->index, program.id, ids));
	}
	for (int i = 0; i < count; i++) {
		TRY(program_cache_identify(cache, ids[i], &program));
		if (program.is_ours)
			hook->programs[hook->program_count++] = program;
	}
	return 0;
}

static int fail_attach(int err, const struct interface *interface, enum attach_mode mode)
{
	if (err == -EBUSY || err == -EEXIST)
		return fail(-EBUSY,
			    "%s has another XDP program that cannot share it; remove that one, or "
			    "load it through libxdp",
			    interface->name);
	/* libxdp returns this when the verifier rejects a member of the dispatcher. */
	if (err == -EBADF)
		return fail_program_load(err);
	if (err == -E2BIG)
		return fail(-EBUSY, "the XDP dispatcher of %s is full, with %d programs",
			    interface->name, MAX_DISPATCHER_MEMBERS);
	if (mode == MODE_NATIVE && err != -ENOMEM && err != -EPERM && err != -EACCES)
		return fail(err, "cannot attach to %s in native mode: %m; use --mode generic",
			    interface->name);
	return fail(err, "cannot attach to %s: %m; BLOOMWALL_DEBUG=1 shows the log",
		    interface->name);
}

/* Atomically replaces the program `old_id` (0 for none) with `fd` (-1 for none). */
static int replace_program(const struct interface *interface, enum attach_mode mode, u32 old_id,
			   int fd)
{
	autoclose int old_fd = old_id ? bpf_prog_get_fd_by_id(old_id) : -1;
	LIBBPF_OPTS(bpf_xdp_attach_opts, options, .old_prog_fd = max(old_fd, 0));
	u32 flags = (mode == MODE_GENERIC ? XDP_FLAGS_SKB_MODE : XDP_FLAGS_DRV_MODE) |
		    (old_id ? XDP_FLAGS_REPLACE : XDP_FLAGS_UPDATE_IF_NOEXIST);

	if (old_id && old_fd < 0)
		return old_fd;
	return bpf_xdp_attach((int)interface->index, fd, flags, &options);
}

static int attach_directly(const struct interface *interface, enum attach_mode mode, u32 old_id,
			   struct program_set *programs)
{
	int fd = TRY(program_set_get_fd(programs, INGRESS, interface->framing));
	int err = replace_program(interface, mode, old_id, fd);

	return err ? fail_attach(err, interface, mode) : 0;
}

static enum xdp_attach_mode get_libxdp_mode(enum attach_mode mode)
{
	return mode == MODE_GENERIC ? XDP_MODE_SKB : XDP_MODE_NATIVE;
}

static int attach_through_libxdp(const struct interface *interface, enum attach_mode mode,
				 bool has_predecessor, struct program_set *programs)
{
	struct xdp_program *program;
	int err;

	TRY(program_set_get_member(programs, interface->framing, has_predecessor, &program));
	err = xdp_program__attach(program, (int)interface->index, get_libxdp_mode(mode), 0);
	program_set_finish_member(programs, interface->framing);
	return err ? fail_attach(err, interface, mode) : 0;
}

static int attach_in_mode(const struct interface *interface, const struct xdp_hook *hook,
			  enum attach_mode mode, struct program_set *programs)
{
	if (hook->program_count && !hook->has_dispatcher)
		return attach_directly(interface, mode, hook->programs[0].id, programs);
	/*
	 * A direct program shows that the dispatcher is unavailable, and sharing it saves a load.
	 * With an ephemeral bpffs, a member of the dispatcher would vanish with its pin.
	 */
	if ((!hook->has_dispatcher && programs->program_fds[INGRESS][interface->framing]) ||
	    bpffs_is_ephemeral())
		return attach_directly(interface, mode, 0, programs);
	return attach_through_libxdp(interface, mode, hook->program_count, programs);
}

/* Drivers return these if they lack XDP, or the queues or buffers for it. */
static bool is_driver_rejection(int err)
{
	return err == -EOPNOTSUPP || err == -EINVAL || err == -ERANGE || err == -ENOSPC;
}

/* A veth loses what native XDP transmits, unless its peer has GRO or an XDP program. */
static enum attach_mode select_mode_for_replies(const struct interface *interface,
						enum attach_mode mode)
{
	if (!interface->is_veth)
		return mode;
	if (mode == MODE_NATIVE)
		report_notice(
			"NXDOMAIN leaves the veth %s only if its peer has GRO on; turn that on, "
			"or detach and attach with --mode generic",
			interface->name);
	return mode ?: MODE_GENERIC;
}

int xdp_attach_program(const struct interface *interface, const struct xdp_hook *hook,
		       enum attach_mode requested_mode, struct program_set *programs)
{
	enum attach_mode mode = interface->xdp_mode ?: requested_mode;
	int err;

	if (programs->settings && programs->settings->answers_dns)
		mode = select_mode_for_replies(interface, mode);
	if (mode != MODE_AUTO)
		return attach_in_mode(interface, hook, mode, programs);
	err = attach_in_mode(interface, hook, MODE_NATIVE, programs);
	if (!is_driver_rejection(err))
		return err;
	TRY(attach_in_mode(interface, hook, MODE_GENERIC, programs));
	report_notice("the driver of %s rejects XDP, so the filter runs in the slower generic mode",
		      interface->name);
	return 0;
}

static int detach_member(const struct interface *interface, u32 program_id)
{
	struct xdp_program *program = xdp_program__from_id(program_id);
	int err;

	TRY((int)libxdp_get_error(program));
	err = xdp_program__detach(program, (int)interface->index,
				  get_libxdp_mode(interface->xdp_mode), 0);
	xdp_program__close(program);
	return err;
}

int xdp_detach_program(const struct interface *interface, const struct xdp_hook *hook,
		       u32 program_id)
{
	int err = hook->has_dispatcher ?
			  detach_member(interface, program_id) :
			  replace_program(interface, interface->xdp_mode, program_id, -1);

	return err ? fail(err, "cannot detach the XDP program from %s: %m", interface->name) : 0;
}
