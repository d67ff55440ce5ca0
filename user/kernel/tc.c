#include "kernel/tc.h"

#include <bpf/libbpf.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>

#include "kernel/netlink.h"
#include "util/random.h"

/* A bit of the filter's handle, so that the kernel stores the fact for a later command. */
#define CREATED_QDISC 1
/* The program runs first, but cannot use a priority that holds another type of classifier. */
#define MAX_PRIORITY 64

/* Not a function: libbpf requires zeroed padding, which a copy need not preserve. */
#define LIBBPF_HOOK(name, interface, point) \
	LIBBPF_OPTS(bpf_tc_hook, name, .ifindex = (int)(interface)->index, .attach_point = (point))

struct hook_query {
	struct program_cache *cache;
	struct tc_hook *hook;
};

static int dump_filters(const struct interface *interface, u32 parent_minor, netlink_visitor *visit,
			void *context)
{
	struct tcmsg request = { .tcm_ifindex = (int)interface->index,
				 .tcm_parent = TC_H_MAKE(TC_H_CLSACT, parent_minor) };

	return netlink_dump(RTM_GETTFILTER, &request, sizeof(request), visit, context);
}

static int record_own_filter(void *context, const struct nlmsghdr *message)
{
	const struct tcmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *kind = netlink_find_attribute(message, sizeof(*header), TCA_KIND);
	const struct nlattr *options =
		netlink_find_attribute(message, sizeof(*header), TCA_OPTIONS);
	struct hook_query *query = context;
	struct loaded_program program;
	const struct nlattr *id;

	if (!kind || !streq(mnl_attr_get_str(kind), "bpf"))
		return 0;
	id = netlink_find_nested(options, TCA_BPF_ID);
	if (!id)
		return 0;
	TRY(program_cache_identify(query->cache, mnl_attr_get_u32(id), &program));
	if (program.is_ours)
		*query->hook = (struct tc_hook){ program, header->tcm_handle,
						 TC_H_MAJ(header->tcm_info) >> 16 };
	return 0;
}

int tc_query_hook(const struct interface *interface, struct program_cache *cache,
		  struct tc_hook *hook)
{
	*hook = (struct tc_hook){};
	if (interface->qdisc != QDISC_CLSACT)
		return 0;
	return dump_filters(interface, TC_H_MIN_EGRESS, record_own_filter,
			    &(struct hook_query){ cache, hook });
}

static int attach_filter(const struct interface *interface, int fd, u32 handle, u32 priority,
			 u32 flags)
{
	LIBBPF_OPTS(bpf_tc_opts, options, .prog_fd = fd, .handle = handle, .priority = priority,
		    .flags = flags);
	LIBBPF_HOOK(hook, interface, BPF_TC_EGRESS);

	return bpf_tc_attach(&hook, &options);
}

static int attach_first_filter(const struct interface *interface, int fd)
{
	LIBBPF_HOOK(qdisc, interface, BPF_TC_INGRESS | BPF_TC_EGRESS);
	u32 handle = ((u32)get_random_u64() | 2) & ~CREATED_QDISC;
	int err = bpf_tc_hook_create(&qdisc);

	if (err && err != -EEXIST)
		return err;
	handle |= err ? 0 : CREATED_QDISC;
	err = -EINVAL;
	for (u32 priority = 1; err == -EINVAL && priority <= MAX_PRIORITY; priority++)
		err = attach_filter(interface, fd, handle, priority, 0);
	if (err && handle & CREATED_QDISC)
		bpf_tc_hook_destroy(&qdisc);
	return err;
}

int tc_attach_program(const struct interface *interface, const struct tc_hook *hook,
		      struct program_set *programs)
{
	int fd, err;

	if (interface->qdisc == QDISC_INGRESS_ONLY)
		return fail(
			-EBUSY,
			"%s has an ingress qdisc, which has no egress hook; replace it with clsact",
			interface->name);
	fd = TRY(program_set_get_fd(programs, EGRESS, interface->framing));
	err = hook->program.id ?
		      attach_filter(interface, fd, hook->handle, hook->priority, BPF_TC_F_REPLACE) :
		      attach_first_filter(interface, fd);
	if (err)
		return fail(err, "cannot attach the egress program to %s: %m%s", interface->name,
			    err == -ENOENT ? "; the kernel needs sch_ingress and cls_bpf" : "");
	return 0;
}

static int set_flag(void *flag, const struct nlmsghdr *)
{
	*(bool *)flag = true;
	return 0;
}

int tc_detach_program(const struct interface *interface, const struct tc_hook *hook)
{
	LIBBPF_OPTS(bpf_tc_opts, options, .handle = hook->handle, .priority = hook->priority);
	LIBBPF_HOOK(egress, interface, BPF_TC_EGRESS);
	LIBBPF_HOOK(qdisc, interface, BPF_TC_INGRESS | BPF_TC_EGRESS);
	int err = bpf_tc_detach(&egress, &options);
	bool has_filters = false;

	if (err)
		return fail(err, "cannot detach the egress program from %s: %m", interface->name);
	if (!(hook->handle & CREATED_QDISC))
		return 0;
	TRY(dump_filters(interface, TC_H_MIN_EGRESS, set_flag, &has_filters));
	TRY(dump_filters(interface, TC_H_MIN_INGRESS, set_flag, &has_filters));
	err = has_filters ? 0 : bpf_tc_hook_destroy(&qdisc);
	return err ? fail(err, "cannot remove the clsact qdisc of %s: %m", interface->name) : 0;
}
