#pragma once

enum attach_mode {
	MODE_AUTO,
	MODE_NATIVE,
	MODE_GENERIC,
	MODES,
};

/* The values of --mode. */
extern const char *const attach_mode_names[MODES];
