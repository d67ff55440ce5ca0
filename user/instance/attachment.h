/*
 * An instance's programs on each interface. The kernel is the only record of them: each program
 * carries the name of its instance and its generation.
 */
#pragma once

#include "instance/options.h"
#include "kernel/tc.h"
#include "kernel/xdp.h"

/* There is one for every interface of the namespace, also where the instance has no program. */
struct attachment {
	struct interface interface;
	struct xdp_hook xdp;
	struct tc_hook egress;

	/* Staged by a transaction. */
	enum attach_mode requested_mode;
	bool attaches_xdp, attaches_egress;
	bool detaches_xdp, detaches_egress;
};

typedef VEC(struct attachment) attachment_vec;

/* A program on one hook. */
struct attached_program {
	const struct attachment *attachment;
	enum direction direction;
	struct loaded_program program;
};

typedef int attached_program_visitor(void *context, const struct attached_program *attached);
/* `selector` has the kind MAP_KINDS for a map that this version does not know. */
typedef int attached_map_visitor(void *context, int fd, const struct bpf_map_info *info,
				 struct map_selector selector);

static inline bool is_attached(const struct attachment *attachment)
{
	return attachment->xdp.program_count || attachment->egress.program.id;
}

/* Replaces `attachments` with the current state. It takes no lock. */
int attachments_query(attachment_vec *attachments, const char *instance_name);
bool attachments_have_program(const attachment_vec *attachments);
/* Sets `attachment` to that of the interface called `interface_name`. */
int attachments_find(attachment_vec *attachments, const char *interface_name,
		     struct attachment **attachment);
/* Stages the hooks that `options` asks for, and fails if the interface cannot take them. */
int attachments_request(attachment_vec *attachments, const struct attach_options *options);

/* Calls `visit` for the program on each hook. */
int attachments_visit_programs(const attachment_vec *attachments, attached_program_visitor *visit,
			       void *context);
/* Calls `visit` for each map of each distinct program, so for a shared map more than once. */
int attachments_visit_maps(const attachment_vec *attachments, attached_map_visitor *visit,
			   void *context);
