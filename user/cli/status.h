#pragma once

#include "cli/cli.h"
#include "cli/output.h"
#include "instance/status.h"

extern const char *const filter_role_names[FILTER_ROLES];

json_t *status_to_json(const char *name, const struct status *status);
