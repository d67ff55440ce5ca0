#include "table/hosts.h"

#include "shared/hosts.h"
#include "table/filter.h"
#include "util/sort.h"

/* A higher load saves memory, but makes more lookups read a second bucket. */
static const double keys_per_bucket[FAMILIES] = { 0.88 * IPV4_BUCKET_SLOTS,
						  0.6 * IPV6_BUCKET_SLOTS };

/* Serial number comparison needs all slots that a search can read to be within half the range. */
#define MIN_BUCKETS (4 * (MAX_OVERFLOW_DISTANCE + 1))

/* An ipv6_rule in which the hash replaces the high half of the address. */
typedef struct ipv6_rule hashed_ipv6;

struct entry {
	u64 hash;
	u64 low;
	u32 list;
};

INLINE struct entry get_entry(const struct host_set *hosts, enum family family, size_t i)
{
	const hashed_ipv6 *hashed;

	if (family == IPV4)
		return (struct entry){ hosts->ipv4.items[i], 0, (u32)hosts->ipv4.items[i] };
	hashed = &hosts->ipv6.items[i];
	return (struct entry){ hashed->address >> 64, hashed->address, hashed->origin };
}

INLINE void set_slot(union cache_line *bucket, u32 slot, enum family family, u32 list_bits,
		     struct entry entry)
{
	if (family == IPV4) {
		bucket->words32[slot] = entry.hash >> 32 << list_bits | entry.list;
	} else {
		bucket->words[slot] = entry.hash << list_bits | entry.list;
		bucket->words[IPV6_BUCKET_SLOTS + slot] = entry.low;
	}
}

/*
 * Distributes `count` `hosts`, sorted by hash, over the buckets. Returns false if an entry would be
 * more than MAX_OVERFLOW_DISTANCE buckets after its home bucket.
 */
INLINE bool fill_buckets(union cache_line *cache_lines, const struct host_table *table,
			 enum family family, const struct host_set *hosts, size_t count)
{
	const u32 slots = family == IPV4 ? IPV4_BUCKET_SLOTS : IPV6_BUCKET_SLOTS;
	const u32 bucket_count = table->bucket_count, list_bits = table->list_bits;
	size_t next = 0;

	for (u64 bucket = 0; bucket < bucket_count + MAX_OVERFLOW_DISTANCE; bucket++) {
		/* Pad with the lowest hash of the next bucket, which is never searched for here. */
		u64 limit = div_round_up((min(bucket + 1, bucket_count)) << 32, bucket_count);

		if (next < count &&
		    hash_to_index(get_entry(hosts, family, next).hash, bucket_count) +
				    MAX_OVERFLOW_DISTANCE <
			    bucket)
			return false;
		for (u32 slot = 0; slot < slots; slot++)
			set_slot(&cache_lines[bucket], slot, family, list_bits,
				 (struct entry){ .hash = limit << 32 });
		for (u32 slot = 0; slot < slots && next < count; slot++, next++) {
			struct entry entry = get_entry(hosts, family, next);

			if (entry.hash >> 32 >= limit)
				break;
			set_slot(&cache_lines[bucket], slot, family, list_bits, entry);
		}
	}
	return next == count;
}

static u64 get_bucket_count(enum family family, u64 count, u32 list_bits)
{
	return max((u64)((double)count / keys_per_bucket[family]), (u64)MIN_BUCKETS << list_bits);
}

u64 get_exact_ipv4_size(u64 entries)
{
	return (get_bucket_count(IPV4, entries, 0) + MAX_OVERFLOW_DISTANCE) * CACHE_LINE_SIZE;
}

static int build_exact_table(struct table_builder *builder, enum family family,
			     const struct host_set *hosts, size_t count)
{
	struct host_table *table = &builder->tables.addresses[family].hosts;

	table->list_bits = bit_width(max(hosts->lists, 1) - 1);
	table->bucket_count = get_bucket_count(family, count, table->list_bits);
	for (;; table->bucket_count += table->bucket_count / 16) {
		u64 cache_line_count = (u64)table->bucket_count + MAX_OVERFLOW_DISTANCE;
		autobulk union cache_line *cache_lines =
			bulk_alloc(cache_line_count * CACHE_LINE_SIZE);

		if (!cache_lines)
			return fail_out_of_memory();
		if (family == IPV4 ? fill_buckets(cache_lines, table, IPV4, hosts, count) :
				     fill_buckets(cache_lines, table, IPV6, hosts, count))
			return table_builder_adopt_cache_lines(builder, take_pointer(cache_lines),
							       cache_line_count,
							       &table->first_cache_line);
	}
}

static int build_ipv4_hosts(struct table_builder *builder, struct host_set *hosts, double rate)
{
	const struct hash_key key = builder->tables.key;
	size_t count = hosts->ipv4.count;
	u64 *items = hosts->ipv4.items;

	for (size_t i = 0; i < count; i++)
		items[i] = (u64)permute_ipv4(&key, ipv4_rule_get_address(items[i])) << 32 |
			   (u32)items[i];
	if (builder->tables.exact) {
		TRY(sort_by_upper_half(items, count));
		TRY(build_exact_table(builder, IPV4, hosts, count));
	}
	for (size_t i = 0; i < count; i++)
		items[i] = widen_ipv4_hash(&key, items[i] >> 32);
	return filter_build(builder, FILTER_IPV4_HOSTS, items, count, rate,
			    &builder->tables.addresses[IPV4].host_filter);
}

/* Fails if the sorted `hashes` have a duplicate: a search stops at the first matching hash. */
static int check_hashes_distinct(const u64 *hashes, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (hashes[i] == hashes[i - 1])
			return fail(-EAGAIN, "two of %zu IPv6 addresses have the same 64-bit hash",
				    count);
	return 0;
}

static int build_ipv6_hosts(struct table_builder *builder, struct host_set *hosts, double rate)
{
	size_t count = hosts->ipv6.count;
	autobulk u64 *hashes = nullptr;

	vec_for_each(host, &hosts->ipv6) {
		struct address address = address_from_number(IPV6, host->address);

		address.high = hash_host(&builder->tables.key, IPV6, address);
		host->address = address_to_number(IPV6, address);
	}
	TRY(sort_by_wide_key(hosts->ipv6.items, count, sizeof(hashed_ipv6)));
	hashes = bulk_alloc(count * sizeof(*hashes));
	if (!hashes)
		return fail_out_of_memory();
	for (size_t i = 0; i < count; i++)
		hashes[i] = get_entry(hosts, IPV6, i).hash;
	if (builder->tables.exact) {
		TRY(check_hashes_distinct(hashes, count));
		TRY(build_exact_table(builder, IPV6, hosts, count));
	}
	return filter_build(builder, FILTER_IPV6_HOSTS, hashes, count, rate,
			    &builder->tables.addresses[IPV6].host_filter);
}

int hosts_build(struct table_builder *builder, enum family family, struct host_set *hosts,
		double rate)
{
	if (family == IPV4)
		return hosts->ipv4.count ? build_ipv4_hosts(builder, hosts, rate) : 0;
	return hosts->ipv6.count ? build_ipv6_hosts(builder, hosts, rate) : 0;
}
