#pragma once

#include "policy/lockout.h"

struct rtmsg;

/* A router may have a million routes, and the kernel cannot dump only the default routes. */
enum route_search {
	SEARCH_ALL_ROUTES,
	SEARCH_FIRST_ROUTES, /* a few hundred in each family, which on most hosts is all of them */
};

/* Checks whether `route` is a default route, or one of those with which a VPN overrides it. */
bool is_default_route(const struct rtmsg *route);
/* Appends the next hops of the default routes of every routing table to `hosts`. */
int gateways_query(protected_host_vec *hosts, enum route_search route_search);
