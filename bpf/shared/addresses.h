/* Address lookup: the filters reject most addresses, and the exact tables confirm the rest. */
#pragma once

#include "shared/filter.h"
#include "shared/hosts.h"
#include "shared/prefix_bitmap.h"
#include "shared/ranges.h"

/* Returns whether filter hits are confirmed in exact tables, which is the case without --fpr. */
INLINE bool is_exact(const struct tables *tables)
{
	return LEAN || tables->exact;
}

/* Returns the network filter hash of the first `length` bits of `address`; `length` >= 1. */
INLINE u64 hash_prefix(const struct hash_key *key, enum family family, struct address address,
		       u32 length)
{
	/* Set the first bit after the prefix, so that no two lengths have the same key. */
	if (family == IPV4 || length < 64)
		return hash_word(key, (address.high >> (63 - length) | 1) << (63 - length));
	return hash_word(key, hash_word(key, address.high) + length +
				      hash_word(key, address_get_prefix(address, length).low));
}

/* Looks `address` up among the single addresses. Returns a list index or an enum match. */
INLINE int match_host(const struct tables *tables, enum family family, struct address address)
{
	const struct filter *filter = &tables->addresses[family].host_filter;
	u64 hash = hash_host(&tables->key, family, address);
	int list;

	if (!filter_may_contain(tables, filter, hash))
		return MATCH_NONE;
	if (!is_exact(tables))
		return MATCH_PROBABLE;
	list = hosts_find(tables, family, address, hash);
	return list >= 0 ? list : MATCH_FALSE_POSITIVE;
}

/* Returns false if no listed network contains `address`. True may be a false positive. */
INLINE bool networks_may_contain(const struct tables *tables, enum family family,
				 struct address address)
{
	const struct address_tables *set = &tables->addresses[family];

	if (likely(!prefix_bitmap_may_contain(tables, &set->prefix_bitmap, address)))
		return false;
	NO_UNROLL
	for (u32 level = 0; level < MAX_LEVELS && level < set->level_count; level++) {
		u64 hash = hash_prefix(&tables->key, family, address, set->levels[level]);

		if (filter_may_contain(tables, &set->network_filter, hash))
			return true;
	}
	return false;
}

/* Returns the exemption that covers `address`, or EXEMPT_NONE. */
INLINE enum exemption find_address_exemption(const struct tables *tables, enum family family,
					     struct address address)
{
	u32 value = ranges_find(tables, &tables->addresses[family].exemptions, family, address);

	return value == NO_RANGE ? EXEMPT_NONE : value;
}

/*
 * Looks `address` up in the static tables. Returns a list index or an enum match.
 *
 * Exact tables omit exempt addresses, and hosts that a network of an earlier list contains, so
 * their first match is final.
 */
INLINE int match_address(const struct tables *tables, enum family family, struct address address)
{
	int match = match_host(tables, family, address);
	u32 list;

	if (match < 0 && unlikely(networks_may_contain(tables, family, address))) {
		if (is_exact(tables)) {
			list = ranges_find(tables, &tables->addresses[family].networks, family,
					   address);
			return list == NO_RANGE ? MATCH_FALSE_POSITIVE : (int)list;
		}
		match = MATCH_PROBABLE;
	}
	if (!is_exact(tables) && match >= 0 &&
	    find_address_exemption(tables, family, address) != EXEMPT_NONE)
		return MATCH_NONE;
	return match;
}

/* Returns a list index or MATCH_NONE. It is match_address() for exact tables, without the filters.
 */
INLINE int match_exact_tables(const struct tables *tables, enum family family,
			      struct address address)
{
	const struct address_tables *set = &tables->addresses[family];
	int host = set->hosts.bucket_count ? hosts_find(tables, family, address,
							hash_host(&tables->key, family, address)) :
					     MATCH_NONE;
	u32 list;

	if (host >= 0)
		return host;
	list = ranges_find(tables, &set->networks, family, address);
	return list == NO_RANGE ? MATCH_NONE : (int)list;
}
