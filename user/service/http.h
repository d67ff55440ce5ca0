/*
 * Serves the page /metrics from the service's event loop. A job renders the page, so that a query
 * of a large filter does not stall the loop.
 */
#pragma once

#include "service/config.h"
#include "util/job.h"

typedef VEC(struct MHD_Connection *) client_vec;

struct open_connection {
	struct MHD_Connection *client;
	u64 evictable_at; /* TIME_NEVER while it waits for a page, and once it is evicted */
};

struct http_server {
	struct MHD_Daemon *daemon; /* nullptr when stopped */
	int (*write_page)(FILE *output, void *context);
	void *context;

	VEC(struct open_connection) connections; /* in the order of their eviction */

	struct job render_job;
	struct mapping page;	   /* shared with the job */
	client_vec active_clients; /* receive the page of the running job */
	client_vec queued_clients; /* receive the page of the next job */
};

/* Starts to listen on `endpoint`. Returns 0 or -errno. */
int http_start(struct http_server *server, const union endpoint *endpoint);
/* Returns the descriptor to poll, or -1, and lowers `wake_at` to the server's next timeout. */
int http_prepare_poll(struct http_server *server, u64 *wake_at);
/* Handles pending requests and a finished job without blocking. */
void http_process(struct http_server *server);
/* Closes all connections. A stopped `server` is accepted. */
void http_stop(struct http_server *server);
