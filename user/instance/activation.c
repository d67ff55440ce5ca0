#include "instance/activation.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>

void programs_use_generation(struct program_set *programs, const struct instance *instance,
			     const struct generation *generation)
{
	programs->generation = generation->settings.identity.generation;
	programs->settings = &generation->settings;
	programs->tables = &generation->tables;
	programs->pin_directory = instance->pin_directory.text;
}

/* An interface that is deleted during the update needs nothing any more. */
static int ignore_if_deleted(const struct attachment *attachment, int err)
{
	return err && !attachment->attaches_xdp && interface_is_deleted(&attachment->interface) ?
		       0 :
		       err;
}

static int adopt_program(void *context, const struct attached_program *attached)
{
	const struct attachment *attachment = attached->attachment;
	struct program_set *programs = context;
	u32 id = attached->program.id;

	if (attached->program.generation != programs->generation)
		return 0;
	return ignore_if_deleted(
		attachment, attached->direction == INGRESS && attachment->xdp.has_dispatcher ?
				    program_set_adopt_member(programs, &attachment->interface, id) :
				    program_set_adopt(programs, attached->direction,
						      attachment->interface.framing, id));
}

int adopt_programs(const struct instance *instance, struct program_set *programs)
{
	return attachments_visit_programs(&instance->attachments, adopt_program, programs);
}

static bool needs_xdp_program(const struct attachment *attachment, u64 generation)
{
	for (u32 i = 0; i < attachment->xdp.program_count; i++)
		if (attachment->xdp.programs[i].generation == generation)
			return false;
	return is_attached(attachment) || attachment->attaches_xdp;
}

static bool needs_egress_program(const struct attachment *attachment, u64 generation)
{
	return attachment->egress.program.id ? attachment->egress.program.generation != generation :
					       attachment->attaches_egress;
}

/* Egress comes first, so that recovery from a killed attach can infer all requested hooks. */
static int attach_to_interface(const struct attachment *attachment, struct program_set *programs)
{
	if (needs_egress_program(attachment, programs->generation))
		TRY(tc_attach_program(&attachment->interface, &attachment->egress, programs));
	if (needs_xdp_program(attachment, programs->generation))
		TRY(xdp_attach_program(&attachment->interface, &attachment->xdp,
				       attachment->requested_mode, programs));
	return 0;
}

/*
 * Hooks with a predecessor come first. They determine how the shared program is loaded: directly
 * or for the dispatcher, and in standby or not.
 */
static int attach_programs(const struct instance *instance, struct program_set *programs)
{
	for (int has_predecessor = 1; has_predecessor >= 0; has_predecessor--)
		vec_for_each(attachment, &instance->attachments)
			if ((attachment->xdp.program_count > 0) == has_predecessor)
				TRY(ignore_if_deleted(attachment,
						      attach_to_interface(attachment, programs)));
	return 0;
}

static bool has_dispatcher(const struct instance *instance)
{
	vec_for_each(attachment, &instance->attachments)
		if (attachment->xdp.has_dispatcher && attachment->xdp.program_count)
			return true;
	return false;
}

/*
 * A packet that spans the switch must meet at least one active program. That holds if the older
 * program runs first, but libxdp orders loaded programs by a hash of their code.
 */
static bool runs_before_predecessor(const struct instance *instance, u64 generation)
{
	vec_for_each(attachment, &instance->attachments)
		for (u32 i = 0; i + 1 < attachment->xdp.program_count; i++)
			if (attachment->xdp.programs[i].generation == generation)
				return true;
	return false;
}

/* Returns whether all are gone. */
static bool remove_stale_members(const struct instance *instance)
{
	bool is_complete = true;

	vec_for_each(attachment, &instance->attachments) {
		const struct xdp_hook *hook = &attachment->xdp;

		for (u32 i = 0; hook->has_dispatcher && i < hook->program_count; i++)
			if (hook->programs[i].generation != instance->generation)
				is_complete &= !ignore_if_deleted(
					attachment, xdp_detach_program(&attachment->interface, hook,
								       hook->programs[i].id));
	}
	return is_complete;
}

/* The commit point. If the cleanup after it fails, the next change repeats it. */
static void commit_generation(struct instance *instance, u64 generation)
{
	volatile struct control *control = instance->control;
	bool needs_overlap = runs_before_predecessor(instance, generation), is_clean;

	if (!needs_overlap)
		control->handover_active |= has_dispatcher(instance);
	control->generation = instance->generation = generation;
	if (needs_overlap) {
		/* Both generations are active until the packets in flight have left the programs.
		 */
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
		control->handover_active = true;
	}
	is_clean = remove_stale_members(instance);
	if (is_clean)
		control->handover_active = false;
	remove_stale_dispatchers(instance->name);
	control->update_in_progress = !is_clean || remove_stale_generations(instance);
}

/* Queries the attachments again for the order of a dispatcher's members, and keeps what is staged.
 */
static int refresh_dispatchers(struct instance *instance)
{
	autovec attachment_vec current = {};

	TRY(attachments_query(&current, instance->name));
	vec_for_each(attachment, &instance->attachments)
		vec_for_each(other, &current)
			if (other->interface.index == attachment->interface.index)
				attachment->xdp = other->xdp;
	return 0;
}

int activate_programs(struct instance *instance, struct program_set *programs)
{
	TRY(attach_programs(instance, programs));
	if (has_dispatcher(instance))
		TRY(refresh_dispatchers(instance));
	commit_generation(instance, programs->generation);
	if (programs->settings && !programs->settings->reads_names &&
	    !instance->control->update_in_progress)
		program_unpin_name_maps(instance->pin_directory.text);
	return 0;
}

static int detach_programs(const struct attachment *attachment, bool detaches_xdp,
			   bool detaches_egress)
{
	for (u32 i = 0; detaches_xdp && i < attachment->xdp.program_count; i++)
		TRY(xdp_detach_program(&attachment->interface, &attachment->xdp,
				       attachment->xdp.programs[i].id));
	if (detaches_egress && attachment->egress.program.id)
		TRY(tc_detach_program(&attachment->interface, &attachment->egress));
	return 0;
}

int detach_interface(const struct attachment *attachment, bool detaches_xdp, bool detaches_egress)
{
	return ignore_if_deleted(attachment,
				 detach_programs(attachment, detaches_xdp, detaches_egress));
}

/* If the generation cannot be opened, its attached programs may still suffice. */
static int activate_generation(struct instance *instance, u64 number)
{
	__cleanup(generation_close) struct generation generation = {};
	__cleanup(program_set_close) struct program_set programs = { .generation = number };

	if (!generation_open(instance, number, &generation))
		programs_use_generation(&programs, instance, &generation);
	TRY(adopt_programs(instance, &programs));
	return activate_programs(instance, &programs);
}

static int track_newest_generation(void *context, const struct attached_program *attached)
{
	u64 *generation = context;

	*generation = max(*generation, attached->program.generation);
	return 0;
}

int recover_update(struct instance *instance)
{
	u64 committed = instance->control->generation, newest = committed;

	TRY(attachments_visit_programs(&instance->attachments, track_newest_generation, &newest));
	if (newest != committed && !activate_generation(instance, newest))
		return 0;
	TRY(instance_query_attachments(instance));
	return activate_generation(instance, committed);
}
