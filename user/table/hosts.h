/* Builds the filter and the exact table of single addresses. bpf/shared/hosts.h has the layout. */
#pragma once

#include "policy/rules.h"
#include "table/builder.h"

/* Distinct addresses, in the format of rules, but with a list index instead of an origin. */
struct host_set {
	u64_vec ipv4;
	ipv6_rule_vec ipv6;
	u32 lists; /* the number of lists */
};

/*
 * Builds the host filter for `family`, with false-positive rate `rate`, and in exact mode the host
 * table. It overwrites that family's vector in `hosts`. Returns 0 or -errno; -EAGAIN means that two
 * IPv6 hashes collide, and the build must be repeated with another hash key.
 */
int hosts_build(struct table_builder *builder, enum family family, struct host_set *hosts,
		double rate);

/* Returns the size in bytes of the exact table for `entries` IPv4 addresses, without its filter. */
u64 get_exact_ipv4_size(u64 entries);
