/* The network namespaces that have an nsid here. A namespace gets one when an interface moves to
 * it. */
#pragma once

#include "shared/types.h"

/* Returns whether an interface in one of them runs the XDP program. An error counts as true. */
bool peer_namespaces_may_run(u32 program_id);
