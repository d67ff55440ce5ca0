/* The parameters that user space passes to the programs. */
#pragma once

#include "shared/counters.h"
#include "shared/live_prefilter.h"

#define INSTANCE_NAME_SIZE 64

enum direction {
	INGRESS,
	EGRESS,
	DIRECTIONS,
};

/* Identifies the instance and generation of a loaded program to any later version. It is ABI. */
struct identity {
	char instance_name[INSTANCE_NAME_SIZE];
	u64 generation;
};

/*
 * The load-time constants of a program, which all interfaces with the same direction and framing
 * share.
 */
struct settings {
	struct identity identity;
	/*
	 * The program was loaded to join an older generation's program behind libxdp's dispatcher.
	 * It passes all packets until `control` names its generation.
	 */
	bool starts_in_standby;

	bool has_link_header;
	bool reads_names;	   /* the lists or the live entries contain names */
	bool answers_dns;	   /* blocked DNS datagrams are answered with NXDOMAIN */
	bool exempts_link_control; /* DHCP and neighbour discovery pass from listed addresses */
	bool logs_every_drop;	   /* disables the rate limit of the drop log */

	struct tables tables;
	u16 counter_slots[MATCH_COUNT]; /* maps a match to its index in list_counters */
};

/* The state that changes at run time, shared by all programs of an instance. The layout is ABI. */
struct control {
	u64 netns_cookie;	/* of the instance's network namespace */
	u64 generation;		/* the active generation */
	u64 flow_seed;		/* random, so that an attacker cannot target a flow bucket */
	u64 log_expires_at;	/* CLOCK_BOOTTIME ns until which drops are logged, or 0 */
	u32 live_key_types;	/* a bit for each enum live_key_type that has entries */
	u32 update_in_progress; /* a command is replacing programs, or was killed doing so */
	u32 handover_active;	/* programs of older generations pass all packets */
	struct live_prefilter live_prefilter;
	u8 reserved[256]; /* a later version can reuse the map only at the same size */
};
