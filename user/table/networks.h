/* Builds the network filter, which is keyed on prefixes of a few lengths: the levels. */
#pragma once

#include "policy/segments.h"
#include "table/builder.h"

/* Chooses the levels of `family` for the disjoint `segments`. A lookup probes once per level. */
void networks_choose_levels(struct table_builder *builder, enum family family,
			    const segment_vec *segments);

/*
 * Builds the network filter of `family` from `segments`, with false-positive rate `rate` per probe.
 * networks_choose_levels() must have been called. Returns 0 or -errno.
 */
int networks_build_filter(struct table_builder *builder, enum family family,
			  const segment_vec *segments, double rate);
