/* An instance's name is unique on a host, although network namespaces may share its directories. */
#pragma once

#include "instance/instance.h"

/* Records this network namespace as the owner of an instance whose `control` is pinned. */
int owner_claim(struct instance *instance);
/* For an instance with no program here: returns -EEXIST if programs elsewhere use its name. */
int owner_check_name_is_free(const struct instance *instance);
