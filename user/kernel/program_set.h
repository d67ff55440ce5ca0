/*
 * The programs of one generation: one for each direction and framing, shared by all interfaces.
 * Each is adopted from an interface that runs it, or loaded on first use.
 */
#pragma once

#include "kernel/interface.h"
#include "kernel/program.h"

/* Zero-initialized, it is empty. Descriptor 0 stands for none, as it does in libbpf. */
struct program_set {
	u64 generation;
	/* What loading takes. With no `settings`, the set can only adopt programs. */
	const struct settings *settings;
	const struct table_maps *tables;
	const char *pin_directory;

	int program_fds[DIRECTIONS][FRAMINGS];
	/* Behind libxdp's dispatcher, a program is an extension and needs a load of its own. */
	struct dispatcher_member {
		struct xdp_program *program;
		struct bpf_object *object;	  /* if this process loaded it */
		struct xdp_multiprog *dispatcher; /* if it was adopted; this owns `program` */
	} members[FRAMINGS];
};

/* Makes the loaded program `id`, which is attached directly, the set's for its kind of hook. */
int program_set_adopt(struct program_set *set, enum direction direction, enum framing framing,
		      u32 id);
/* Like program_set_adopt(), for a member of the dispatcher on `interface`. */
int program_set_adopt_member(struct program_set *set, const struct interface *interface, u32 id);

/* Returns the descriptor of a program to attach directly, which the set owns, or -errno. */
int program_set_get_fd(struct program_set *set, enum direction direction, enum framing framing);
/*
 * Sets `program` to the program to attach through libxdp, which loads it if necessary. Call
 * program_set_finish_member() after the attempt. `starts_in_standby` applies to a new program.
 */
int program_set_get_member(struct program_set *set, enum framing framing, bool starts_in_standby,
			   struct xdp_program **program);
void program_set_finish_member(struct program_set *set, enum framing framing);
void program_set_close(struct program_set *set);
