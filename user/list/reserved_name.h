/* Names that have a special meaning in some format, where they must not become entries. */
#pragma once

#include "list/span.h"

/* Returns whether `name`, such as localhost, is in the default hosts file of operating systems. */
bool is_system_hostname(struct span name);

/* Returns whether the RPZ owner `name` matches on answers, name servers or clients, not queries. */
bool is_rpz_trigger(struct span name);
