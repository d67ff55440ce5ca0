#include "instance/attachment.h"

#define MAX_QUERY_ATTEMPTS 20

struct map_walk {
	u32_vec visited_ids;
	attached_map_visitor *visit;
	void *context;
	const struct attached_program *attached;
};

/* A dispatcher loses its pins when it is replaced, and would then appear to have no members. */
static int check_dispatchers_unchanged(const attachment_vec *attachments)
{
	autovec interface_vec interfaces = {};

	vec_for_each(attachment, attachments) {
		if (!attachment->xdp.has_dispatcher)
			continue;
		if (!interfaces.count)
			TRY(interfaces_query(&interfaces));
		vec_for_each(interface, &interfaces)
			if (interface->index == attachment->interface.index &&
			    interface->xdp_program_id != attachment->interface.xdp_program_id)
				return -ENOENT;
	}
	return 0;
}

/* Returns -ENOENT if a program is replaced meanwhile. */
static int query_once(attachment_vec *attachments, struct program_cache *cache)
{
	autovec interface_vec interfaces = {};

	attachments->count = 0;
	TRY(interfaces_query(&interfaces));
	vec_for_each(interface, &interfaces) {
		struct attachment attachment = { .interface = *interface };

		TRY(xdp_query_hook(interface, cache, &attachment.xdp));
		TRY(tc_query_hook(interface, cache, &attachment.egress));
		TRY(vec_push(attachments, attachment));
	}
	return check_dispatchers_unchanged(attachments);
}

int attachments_query(attachment_vec *attachments, const char *instance_name)
{
	__cleanup(program_cache_free) struct program_cache cache = { .instance_name =
									     instance_name };

	for (int attempt = 0; attempt < MAX_QUERY_ATTEMPTS; attempt++) {
		int err = query_once(attachments, &cache);

		if (err != -ENOENT)
			return err;
	}
	return fail(-EAGAIN, "the attached BPF programs changed during each of %d queries",
		    MAX_QUERY_ATTEMPTS);
}

bool attachments_have_program(const attachment_vec *attachments)
{
	vec_for_each(attachment, attachments)
		if (is_attached(attachment))
			return true;
	return false;
}

int attachments_find(attachment_vec *attachments, const char *interface_name,
		     struct attachment **attachment)
{
	u32 index;

	TRY(interface_get_index(interface_name, &index));
	vec_for_each(candidate, attachments) {
		*attachment = candidate;
		if (candidate->interface.index == index)
			return 0;
	}
	return fail(-EAGAIN, "the interface %s was created while the command ran", interface_name);
}

int attachments_request(attachment_vec *attachments, const struct attach_options *options)
{
	struct attachment *attachment;
	enum attach_mode current_mode;

	TRY(attachments_find(attachments, options->interface, &attachment));
	current_mode = attachment->interface.xdp_mode;
	if (attachment->interface.framing == FRAMING_UNKNOWN)
		return fail(-EPROTONOSUPPORT,
			    "%s carries neither Ethernet nor bare IP; attach to its lower device",
			    options->interface);
	if (options->mode && current_mode && options->mode != current_mode)
		return fail(-EBUSY, "%s already runs XDP in %s mode; %s", options->interface,
			    attach_mode_names[current_mode],
			    attachment->xdp.program_count ? "detach it first" : "use that mode");
	attachment->attaches_xdp = true;
	attachment->attaches_egress = options->egress;
	attachment->requested_mode = options->mode;
	return 0;
}

int attachments_visit_programs(const attachment_vec *attachments, attached_program_visitor *visit,
			       void *context)
{
	vec_for_each(attachment, attachments) {
		for (u32 i = 0; i < attachment->xdp.program_count; i++)
			TRY(visit(context,
				  &(struct attached_program){ attachment, INGRESS,
							      attachment->xdp.programs[i] }));
		if (attachment->egress.program.id)
			TRY(visit(context,
				  &(struct attached_program){ attachment, EGRESS,
							      attachment->egress.program }));
	}
	return 0;
}

static int visit_map(void *context, int fd, const struct bpf_map_info *info)
{
	const struct map_walk *walk = context;

	return walk->visit(walk->context, fd, info,
			   (struct map_selector){ map_find_kind(info->name),
						  walk->attached->direction,
						  walk->attached->program.generation });
}

static int visit_program_maps(void *context, const struct attached_program *attached)
{
	struct map_walk *walk = context;

	vec_for_each(id, &walk->visited_ids)
		if (*id == attached->program.id)
			return 0;
	TRY(vec_push(&walk->visited_ids, attached->program.id));
	walk->attached = attached;
	return loaded_program_visit_maps(attached->program.id, visit_map, walk);
}

int attachments_visit_maps(const attachment_vec *attachments, attached_map_visitor *visit,
			   void *context)
{
	struct map_walk walk = { .visit = visit, .context = context };
	int err = attachments_visit_programs(attachments, visit_program_maps, &walk);

	vec_free(&walk.visited_ids);
	return err;
}
