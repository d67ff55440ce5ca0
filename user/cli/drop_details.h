/* Parses the packet of a drop event, for `log` and `replay`. */
#pragma once

#include "policy/key.h"
#include "shared/drop_event.h"

struct drop_details {
	bool has_addresses;
	enum family family;
	u128 source, destination;
	const char *protocol; /* nullptr if it is not known */
	bool has_ports;
	u16 source_port, destination_port;
	char name[4 * 256]; /* with unprintable bytes as \xNN; may be empty */
};

void drop_describe(const struct drop_event *drop, struct drop_details *details);
