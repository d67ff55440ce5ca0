/*
 * Switches an instance's programs with no unfiltered moment: every hook gets a program of the new
 * generation, `control` names that generation, and the old programs are removed. These functions
 * need the instance lock and current attachments, and leave the attachments out of date.
 */
#pragma once

#include "instance/generation.h"

/* Lets `programs` load the programs of `generation`, which must outlive it. */
void programs_use_generation(struct program_set *programs, const struct instance *instance,
			     const struct generation *generation);
/* Adds the attached programs of programs->generation to the set, which keeps them loaded. */
int adopt_programs(const struct instance *instance, struct program_set *programs);

/*
 * Gives every attached or requested hook a program of `programs`, and commits that generation.
 * After an error, some hooks have changed and the generation is not committed.
 */
int activate_programs(struct instance *instance, struct program_set *programs);
/* Removes the instance's XDP programs and its egress program from one interface, as selected. */
int detach_interface(const struct attachment *attachment, bool detaches_xdp, bool detaches_egress);
/* Completes an update that was interrupted or, if that fails, reverts it. */
int recover_update(struct instance *instance);
