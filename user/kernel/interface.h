/* The network interfaces of this namespace. */
#pragma once

#include <net/if.h>

#include "kernel/attach_mode.h"
#include "util/vec.h"

enum framing {
	FRAMING_UNKNOWN,
	FRAMING_ETHERNET,
	FRAMING_BARE_IP,
	FRAMINGS,
};

/* The qdisc that gives an interface its TC hooks. */
enum tc_qdisc {
	QDISC_NONE,
	QDISC_CLSACT,
	QDISC_INGRESS_ONLY,
};

struct interface {
	u32 index;
	char name[IF_NAMESIZE];
	enum framing framing;
	enum tc_qdisc qdisc;
	bool is_veth;
	u32 xdp_program_id;	   /* of whatever runs in the driver or the generic hook; or 0 */
	enum attach_mode xdp_mode; /* MODE_AUTO if there is no such program */
};

typedef VEC(struct interface) interface_vec;

/* Appends every interface to `interfaces`, in the kernel's order. */
int interfaces_query(interface_vec *interfaces);
int interface_get_index(const char *name, u32 *index);
bool interface_is_deleted(const struct interface *interface);
