/* Updates the prefilter of shared/live_prefilter.h while the programs read it. */
#pragma once

#include "live/edits.h"
#include "shared/live_prefilter.h"

/* Admits the subnets of `edits`. Call it before they take effect. */
void live_prefilter_add(volatile struct live_prefilter *prefilter, const live_edit_vec *edits);
/* Excludes everything but `entries`. Call it once no other entries are active. */
void live_prefilter_rebuild(volatile struct live_prefilter *prefilter,
			    const live_edit_vec *entries);
