#include "feed/servers.h"

#include <xxhash.h>

constexpr time_t RETENTION_SECONDS = 30L * 24 * 3600;

void servers_add_name(struct feed_servers *servers, const char *name, time_t used_at)
{
	size_t length = strnlen(name, sizeof(*servers->names));

	if (servers->name_count == MAX_SERVER_NAMES || !is_valid_name(name, length, SCOPE_SELF))
		return;
	for (size_t i = 0; i < servers->name_count; i++)
		if (streq(servers->names[i], name))
			return;
	servers->name_used_at[servers->name_count] = used_at;
	memcpy(servers->names[servers->name_count++], name, length + 1);
}

void servers_add_address(struct feed_servers *servers, struct server_address address)
{
	if (servers->address_count == MAX_SERVER_ADDRESSES ||
	    (address.family != IPV4 && address.family != IPV6) ||
	    address.address > get_family_max_address(address.family))
		return;
	for (size_t i = 0; i < servers->address_count; i++)
		if (servers->addresses[i].family == address.family &&
		    servers->addresses[i].address == address.address)
			return;
	servers->addresses[servers->address_count++] = address;
}

void servers_merge(struct feed_servers *servers, const struct feed_servers *attempt, time_t now)
{
	struct feed_servers merged = { .revision = servers->revision };
	/* An attempt that resolved nothing does not show that a member is obsolete. */
	time_t oldest_time = attempt->address_count ? now - RETENTION_SECONDS : 0;

	for (size_t i = 0; i < min(attempt->name_count, MAX_SERVER_NAMES); i++)
		servers_add_name(&merged, attempt->names[i], now);
	for (size_t i = 0; i < min(attempt->address_count, MAX_SERVER_ADDRESSES); i++) {
		struct server_address address = attempt->addresses[i];

		address.used_at = now;
		servers_add_address(&merged, address);
	}
	for (size_t i = 0; i < servers->name_count; i++)
		if (servers->name_used_at[i] >= oldest_time)
			servers_add_name(&merged, servers->names[i], servers->name_used_at[i]);
	for (size_t i = 0; i < servers->address_count; i++)
		if (servers->addresses[i].used_at >= oldest_time)
			servers_add_address(&merged, servers->addresses[i]);
	*servers = merged;
}

void servers_update_revision(struct feed_servers *servers)
{
	servers->revision = 0;
	for (size_t i = 0; i < servers->name_count; i++)
		servers->revision += XXH3_64bits(servers->names[i], strlen(servers->names[i]));
	for (size_t i = 0; i < servers->address_count; i++)
		servers->revision += XXH3_64bits_withSeed(
			&servers->addresses[i].address, sizeof(u128), servers->addresses[i].family);
}
