#include "policy/lockout.h"

#define BLOCK(first, host_bits) { first, (first) + ((u128)1 << (host_bits)) - 1 }
#define IPV4_BLOCK(first, length) BLOCK(first, 32 - (length))
#define IPV6_BLOCK(first_group, length) BLOCK((u128)(first_group) << 112, 128 - (length))

static const struct range ipv4_blocks[] = {
	IPV4_BLOCK(0x00000000, 8),  /* "this network": DHCP clients send from it */
	IPV4_BLOCK(0x0a000000, 8),  /* 10/8 */
	IPV4_BLOCK(0x64400000, 10), /* 100.64/10 */
	IPV4_BLOCK(0x7f000000, 8),  /* loopback */
	IPV4_BLOCK(0xa9fe0000, 16), /* link-local */
	IPV4_BLOCK(0xac100000, 12), /* 172.16/12 */
	IPV4_BLOCK(0xc0a80000, 16), /* 192.168/16 */
	IPV4_BLOCK(0xe0000000, 4),  /* multicast */
	IPV4_BLOCK(0xffffffff, 32), /* broadcast */
};

static const struct range ipv6_blocks[] = {
	IPV6_BLOCK(0x0000, 127), /* unspecified and loopback */
	IPV6_BLOCK(0xfc00, 7),	 /* unique local */
	IPV6_BLOCK(0xfe80, 10),	 /* link-local */
	IPV6_BLOCK(0xff00, 8),	 /* multicast */
};

const struct local_blocks local_blocks[FAMILIES] = {
	[IPV4] = { ipv4_blocks, ARRAY_SIZE(ipv4_blocks) },
	[IPV6] = { ipv6_blocks, ARRAY_SIZE(ipv6_blocks) },
};

const char *guard_reason_get_name(enum guard_reason reason)
{
	static const char *const names[GUARD_REASONS] = {
		[GUARD_GATEWAY] = "default gateway",
		[GUARD_RESOLVER] = "DNS resolver",
		[GUARD_SSH_CLIENT] = "SSH client",
		[GUARD_LOCAL_BLOCK] = "local block",
		[GUARD_NEW_HOST] = "gateway or resolver",
		[GUARD_SSH_SESSION] = "logged-in SSH client",
		[GUARD_FEED_SERVER] = "feed server",
		[GUARD_PUBLIC_SUFFIX] = "public suffix",
	};

	return names[reason % GUARD_REASONS];
}

enum guard_reason get_exclusion_reason(enum family family, struct range exclusion)
{
	for (size_t i = 0; family < FAMILIES && i < local_blocks[family].count; i++)
		if (ranges_equal(exclusion, local_blocks[family].ranges[i]))
			return GUARD_LOCAL_BLOCK;
	return GUARD_NEW_HOST;
}

int protected_hosts_add(protected_host_vec *hosts, enum family family, u128 address,
			enum guard_reason reason)
{
	vec_for_each(host, hosts)
		if (host->family == family && host->address == address && host->reason == reason)
			return 0;
	return vec_push(hosts, (struct protected_host){ address, family, reason });
}
