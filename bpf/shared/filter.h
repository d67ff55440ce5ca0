/* Probes a filter of any kind. user/table/filter.h builds filters. */
#pragma once

#include "shared/filter_blocked.h"
#include "shared/filter_classic.h"
#include "shared/filter_cuckoo.h"
#include "shared/filter_kernel.h"
#include "shared/filter_quotient.h"

/* filter_may_contain() for the kinds whose probe reads several cache lines. */
INLINE bool probe_unblocked_filter(const struct tables *tables, const struct filter *filter,
				   u64 hash)
{
	switch (tables->filter_kind) {
	case FILTER_CLASSIC:
		return classic_may_contain(tables, filter, hash);
	case FILTER_CUCKOO:
		return cuckoo_may_contain(tables, filter, hash);
	case FILTER_QUOTIENT:
		return quotient_may_contain(tables, filter, hash);
	default:
		return false;
	}
}

/* Returns true for every `hash` that `filter` was built from, and for false positives. */
INLINE bool filter_may_contain(const struct tables *tables, const struct filter *filter, u64 hash)
{
	if (!filter->keys)
		return false;
	if (LEAN || tables->filter_kind == FILTER_BLOCKED)
		return blocked_may_contain(tables, filter, hash);
	if (tables->filter_kind == FILTER_KERNEL)
		return kernel_bloom_may_contain(tables, filter, hash);
	return probe_unblocked_filter(tables, filter, hash);
}
