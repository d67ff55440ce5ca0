#include "service/http.h"

#include <microhttpd.h>
#include <sys/mman.h>

#include "service/schedule.h"
#include "util/library.h"

constexpr unsigned int MAX_CLIENTS = 256;
/*
 * At MAX_CLIENTS, the oldest connections are closed, since the idle timeout never ends one that
 * transfers a byte at a time. Each has the grace period for its request, and again for the
 * response.
 */
constexpr u64 EVICTION_GRACE_MS = 250;
constexpr unsigned int MAX_EVICTIONS_PER_CALL = 32;
constexpr unsigned int IDLE_TIMEOUT_SECONDS = 5;
constexpr size_t MAX_PAGE_SIZE = 64 << 20;

#define MHD_FUNCTIONS(X)                   \
	X(MHD_start_daemon)                \
	X(MHD_stop_daemon)                 \
	X(MHD_get_daemon_info)             \
	X(MHD_get_connection_info)         \
	X(MHD_get_timeout)                 \
	X(MHD_suspend_connection)          \
	X(MHD_resume_connection)           \
	X(MHD_run)                         \
	X(MHD_create_response_from_buffer) \
	X(MHD_add_response_header)         \
	X(MHD_queue_response)              \
	X(MHD_destroy_response)
DEFINE_LIBRARY(libmhd, "libmicrohttpd.so.12", MHD_FUNCTIONS)

static void untrack_connection(struct http_server *server, const struct MHD_Connection *client)
{
	size_t count = 0;

	vec_for_each(connection, &server->connections)
		if (connection->client != client)
			server->connections.items[count++] = *connection;
	server->connections.count = count;
}

/* Makes `client` the last connection to be evicted. http_start() has reserved the memory. */
static void track_connection(struct http_server *server, struct MHD_Connection *client,
			     u64 evictable_at)
{
	untrack_connection(server, client);
	if (server->connections.count < server->connections.capacity)
		server->connections.items[server->connections.count++] =
			(struct open_connection){ client, evictable_at };
}

static void handle_connection_event(void *server, struct MHD_Connection *client, void **,
				    enum MHD_ConnectionNotificationCode event)
{
	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		track_connection(server, client, get_boot_time_ms() + EVICTION_GRACE_MS);
	else
		untrack_connection(server, client);
}

static bool is_at_connection_limit(const struct http_server *server)
{
	return server->connections.count >= MAX_CLIENTS;
}

/* libmicrohttpd closes a connection when it finds the socket shut down. */
static void evict_connections(struct http_server *server, u64 now)
{
	unsigned int eviction_count = 0;

	vec_for_each(connection, &server->connections) {
		if (connection->evictable_at > now)
			continue;
		shutdown(libmhd.MHD_get_connection_info(connection->client,
							MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd,
			 SHUT_RDWR);
		connection->evictable_at = TIME_NEVER;
		if (++eviction_count == MAX_EVICTIONS_PER_CALL)
			break;
	}
}

/* Returns a response with a copy of `body`, or nullptr. */
static struct MHD_Response *create_response(const char *body)
{
	struct MHD_Response *response = libmhd.MHD_create_response_from_buffer(
		strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);

	if (response)
		libmhd.MHD_add_response_header(response, "Content-Type",
					       "text/plain; version=0.0.4; charset=utf-8");
	return response;
}

static void release_response(struct MHD_Response **response)
{
	if (*response)
		libmhd.MHD_destroy_response(*response);
}

static enum MHD_Result queue_response(struct MHD_Connection *client, unsigned int status,
				      const char *body)
{
	__cleanup(release_response) struct MHD_Response *response = create_response(body);

	return response ? libmhd.MHD_queue_response(client, status, response) : MHD_NO;
}

/* A response at the first callback leaves any request body unread and closes the connection. */
static enum MHD_Result handle_request(void *context, struct MHD_Connection *client,
				      const char *path, const char *method, const char *,
				      const char *, size_t *, void **)
{
	struct http_server *server = context;

	if (!streq(method, "GET") && !streq(method, "HEAD"))
		return queue_response(client, MHD_HTTP_NOT_IMPLEMENTED, "use GET\n");
	if (!streq(path, "/metrics"))
		return queue_response(client, MHD_HTTP_NOT_FOUND, "see /metrics\n");
	if (vec_push(&server->queued_clients, client))
		return MHD_NO;
	libmhd.MHD_suspend_connection(client);
	track_connection(server, client, TIME_NEVER);
	return MHD_YES;
}

static int run_render_job(void *context)
{
	struct http_server *server = context;
	FILE *output = fmemopen(server->page.data, MAX_PAGE_SIZE - 1, "w");
	int err;

	if (!output)
		return fail_out_of_memory();
	err = server->write_page(output, server->context);
	if (ferror(output) | fclose(output))
		return fail(-E2BIG, "the metrics page exceeds %zu bytes", MAX_PAGE_SIZE);
	return err;
}

static int start_render(struct http_server *server)
{
	void *page = mmap(nullptr, MAX_PAGE_SIZE, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	server->active_clients = exchange(server->queued_clients, server->active_clients);
	if (page == MAP_FAILED)
		return fail_out_of_memory();
	server->page = (struct mapping){ page, MAX_PAGE_SIZE };
	return job_start(&server->render_job, run_render_job, server, server, 0);
}

/* Sends one shared copy of `page` to the suspended `clients`, or status 503 if it is nullptr. */
static void respond_to_clients(struct http_server *server, client_vec *clients, const char *page)
{
	__cleanup(release_response) struct MHD_Response *response =
		create_response(page ?: "metrics are unavailable\n");
	unsigned int status = page ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;

	vec_for_each(client, clients) {
		if (response)
			libmhd.MHD_queue_response(*client, status, response);
		libmhd.MHD_resume_connection(*client);
		track_connection(server, *client, get_boot_time_ms() + EVICTION_GRACE_MS);
	}
	vec_free(clients);
}

static void finish_render(struct http_server *server, int err)
{
	respond_to_clients(server, &server->active_clients, err ? nullptr : server->page.data);
	mapping_free(&server->page);
}

/* IP_FREEBIND is set because the address may not be assigned yet early in boot. */
static int open_listen_socket(const union endpoint *endpoint)
{
	autoclose int fd =
		socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &endpoint->any, sizeof(*endpoint)) || listen(fd, SOMAXCONN))
		return fail(-errno,
			    "cannot serve metrics on port %u: %m; change the \"metrics\" key",
			    ntohs(endpoint->ipv4.sin_port));
	return take_fd(fd);
}

int http_start(struct http_server *server, const union endpoint *endpoint)
{
	int fd;

	TRY(libmhd_open());
	TRY(vec_reserve(&server->connections, MAX_CLIENTS));
	fd = TRY(open_listen_socket(endpoint));
	/* libmicrohttpd owns the socket from here on, even if it fails to start. */
	server->daemon = libmhd.MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, handle_request,
		server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
		handle_connection_event, server, MHD_OPTION_END);
	return server->daemon ? 0 : fail(-EIO, "cannot serve metrics: libmicrohttpd did not start");
}

int http_prepare_poll(struct http_server *server, u64 *wake_at)
{
	MHD_UNSIGNED_LONG_LONG timeout;

	if (!server->daemon)
		return -1;
	if (libmhd.MHD_get_timeout(server->daemon, &timeout) == MHD_YES)
		*wake_at = min(*wake_at, get_boot_time_ms() + timeout);
	if (is_at_connection_limit(server))
		vec_for_each(connection, &server->connections)
			*wake_at = min(*wake_at, connection->evictable_at);
	return libmhd.MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static void serve_connections(struct http_server *server)
{
	/* Read first, so that a client is not evicted for a delay of this process. */
	u64 now = get_boot_time_ms();
	bool was_at_limit = is_at_connection_limit(server);

	libmhd.MHD_run(server->daemon);
	/* libmicrohttpd polls the listening socket again only in the run after a close. */
	if (was_at_limit && !is_at_connection_limit(server))
		libmhd.MHD_run(server->daemon);
	if (is_at_connection_limit(server))
		evict_connections(server, now);
}

void http_process(struct http_server *server)
{
	int err;

	if (!server->daemon)
		return;
	if (job_finished(&server->render_job, &err))
		finish_render(server, err);
	serve_connections(server);
	if (!server->render_job.pid && server->queued_clients.count && (err = start_render(server)))
		finish_render(server, err);
}

/* MHD_stop_daemon() must not be called while a connection is suspended. */
void http_stop(struct http_server *server)
{
	if (!server->daemon)
		return;
	job_cancel(&server->render_job);
	finish_render(server, -ECANCELED);
	respond_to_clients(server, &server->queued_clients, nullptr);
	libmhd.MHD_stop_daemon(take_pointer(server->daemon));
	vec_free(&server->connections);
}
