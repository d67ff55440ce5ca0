#include "feed/download.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <netinet/in.h>
#include <signal.h>

#include "feed/privileges.h"
#include "list/key.h"
#include "util/library.h"
#include "util/text.h"

constexpr long MAX_REDIRECTS = 5;
constexpr long CONNECT_TIMEOUT_SECONDS = 15;
/* A transfer is aborted if it stays below the minimum rate for the stall timeout. */
constexpr long MIN_BYTES_PER_SECOND = 100;
constexpr long STALL_TIMEOUT_SECONDS = 30;
constexpr curl_off_t MAX_RETRY_AFTER_SECONDS = 24 * 3600;

#define CURL_FUNCTIONS(X)      \
	X(curl_global_init)    \
	X(curl_easy_init)      \
	X(curl_easy_setopt)    \
	X(curl_easy_perform)   \
	X(curl_easy_getinfo)   \
	X(curl_easy_header)    \
	X(curl_easy_strerror)  \
	X(curl_easy_cleanup)   \
	X(curl_slist_append)   \
	X(curl_slist_free_all) \
	X(curl_url)            \
	X(curl_url_get)        \
	X(curl_free)           \
	X(curl_url_set)        \
	X(curl_url_strerror)   \
	X(curl_url_cleanup)
DEFINE_LIBRARY(libcurl, "libcurl.so.4", CURL_FUNCTIONS)

/* The parentheses suppress the macros of the same names in curl.h. */
#define set_option(transfer, option, value) \
	(libcurl.curl_easy_setopt)((transfer)->curl, CURLOPT_##option, value)
#define get_info(transfer, info, value) \
	(libcurl.curl_easy_getinfo)((transfer)->curl, CURLINFO_##info, value)

struct transfer {
	CURL *curl;
	struct curl_slist *headers;
	struct feed_limits limits;
	const char *ca_path;
	struct mapping ca_bundle;
	string_vec urls; /* the feed's, and the targets of redirects */
	struct feed_servers *servers;
	bool is_offline; /* no query is sent and no socket is opened */
	int body_fd;
	u64 received_bytes;
	int write_error;
	char error_buffer[CURL_ERROR_SIZE];
};

static void transfer_free(struct transfer *transfer)
{
	libcurl.curl_easy_cleanup(transfer->curl);
	libcurl.curl_slist_free_all(transfer->headers);
	mapping_free(&transfer->ca_bundle);
	strings_free(&transfer->urls);
}

int download_init(void)
{
	CURLcode code;

	TRY(libcurl_open());
	code = libcurl.curl_global_init(CURL_GLOBAL_DEFAULT);
	if (code)
		return fail(-ELIBBAD, "cannot initialize libcurl: %s",
			    libcurl.curl_easy_strerror(code));
	return 0;
}

int feed_validate_url(const char *url)
{
	CURLUcode code;
	CURLU *parsed;

	TRY(libcurl_open());
	parsed = libcurl.curl_url();
	if (!parsed)
		return fail_out_of_memory();
	code = libcurl.curl_url_set(parsed, CURLUPART_URL, url, 0);
	libcurl.curl_url_cleanup(parsed);
	if (code)
		return fail(-EINVAL,
			    "malformed URL (%s); percent-encode spaces, and / ? # @ in a "
			    "password",
			    libcurl.curl_url_strerror(code));
	return 0;
}

/* Enforces the size limit, since CURLOPT_MAXFILESIZE checks only a declared Content-Length. */
static size_t write_body(char *data, size_t, size_t size, void *context)
{
	struct transfer *transfer = context;

	transfer->received_bytes += size;
	if (transfer->received_bytes > transfer->limits.max_bytes)
		return 0;
	transfer->write_error = write_all(transfer->body_fd, data, size);
	return transfer->write_error ? 0 : size;
}

static void record_host_name(struct feed_servers *servers, const char *url)
{
	CURLU *parsed = libcurl.curl_url();
	char *host = nullptr;
	struct key key;

	if (parsed &&
	    !libcurl.curl_url_set(parsed, CURLUPART_URL, url,
				  CURLU_GUESS_SCHEME | CURLU_NON_SUPPORT_SCHEME) &&
	    !libcurl.curl_url_get(parsed, CURLUPART_HOST, &host, 0) &&
	    !key_parse(host, strlen(host), &key) && key.kind == KEY_NAME)
		servers_add_name(servers, key.name, 0);
	libcurl.curl_free(host);
	libcurl.curl_url_cleanup(parsed);
}

static void record_current_url(struct transfer *transfer)
{
	char *url = nullptr;

	if (!transfer->is_offline && !get_info(transfer, EFFECTIVE_URL, &url) && url &&
	    !strings_contain(&transfer->urls, url))
		strings_add(&transfer->urls, url);
}

static int handle_resolver_start(void *, void *, void *context)
{
	struct transfer *transfer = context;

	record_current_url(transfer);
	return transfer->is_offline;
}

/* A request that reuses the connection to a proxy reaches no other callback. */
static int handle_request_start(void *transfer, char *, char *, int, int)
{
	record_current_url(transfer);
	return CURL_PREREQFUNC_OK;
}

static struct server_address convert_socket_address(const void *address, int socket_family)
{
	const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
	const void *bytes = &((const struct sockaddr_in *)address)->sin_addr;
	enum family family = socket_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(ipv6) ? IPV6 : IPV4;

	if (socket_family == AF_INET6)
		bytes = family == IPV6 ? ipv6->s6_addr : &ipv6->s6_addr[12];
	return (struct server_address){ address_from_bytes(family, bytes), .family = family };
}

static curl_socket_t open_socket(void *context, curlsocktype, struct curl_sockaddr *address)
{
	struct transfer *transfer = context;

	record_current_url(transfer);
	if (address->family == AF_INET || address->family == AF_INET6)
		servers_add_address(transfer->servers,
				    convert_socket_address(&address->addr, address->family));
	return transfer->is_offline ? CURL_SOCKET_BAD :
				      socket(address->family, address->socktype, address->protocol);
}

/*
 * libcurl does not expose the addresses that it resolved and did not try. A connection attempt
 * whose sockets all fail passes each of them from its DNS cache to open_socket().
 */
static void record_servers(struct transfer *transfer)
{
	static const char *const proxy_variables[] = { "http_proxy", "https_proxy", "HTTPS_PROXY",
						       "all_proxy", "ALL_PROXY" };

	transfer->is_offline = true;
	vec_for_each(url, &transfer->urls) {
		record_host_name(transfer->servers, *url);
		if (!set_option(transfer, URL, *url) && !set_option(transfer, FRESH_CONNECT, 1L) &&
		    !set_option(transfer, CONNECT_ONLY, 1L))
			libcurl.curl_easy_perform(transfer->curl);
	}
	for (size_t i = 0; i < ARRAY_SIZE(proxy_variables); i++)
		record_host_name(transfer->servers, getenv(proxy_variables[i]) ?: "");
}

static int add_header(struct transfer *transfer, const char *name, const char *value)
{
	struct curl_slist *headers;

	if (!*value)
		return 0;
	headers = libcurl.curl_slist_append(transfer->headers, pathf("%s: %s", name, value));
	if (!headers)
		return fail_out_of_memory();
	transfer->headers = headers;
	return 0;
}

static int configure_transfer(struct transfer *transfer, const char *url)
{
	const char *protocols = strncasecmp(url, "https", 5) ? "http,https" : "https";
	struct curl_blob ca_blob = { transfer->ca_bundle.data, transfer->ca_bundle.size,
				     CURL_BLOB_NOCOPY };

	if (set_option(transfer, URL, url) || set_option(transfer, PROTOCOLS_STR, protocols) ||
	    set_option(transfer, FOLLOWLOCATION, 1L) ||
	    set_option(transfer, MAXREDIRS, MAX_REDIRECTS) ||
	    set_option(transfer, CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS) ||
	    set_option(transfer, LOW_SPEED_TIME, STALL_TIMEOUT_SECONDS) ||
	    set_option(transfer, LOW_SPEED_LIMIT, MIN_BYTES_PER_SECOND) ||
	    set_option(transfer, TIMEOUT, (long)transfer->limits.timeout_seconds) ||
	    set_option(transfer, MAXFILESIZE_LARGE, (curl_off_t)transfer->limits.max_bytes) ||
	    set_option(transfer, NOSIGNAL, 1L) || set_option(transfer, FAILONERROR, 1L) ||
	    set_option(transfer, USERAGENT, "bloomwall/" VERSION) ||
	    set_option(transfer, HTTPHEADER, transfer->headers) ||
	    set_option(transfer, ERRORBUFFER, transfer->error_buffer) ||
	    set_option(transfer, WRITEFUNCTION, write_body) ||
	    set_option(transfer, WRITEDATA, transfer) ||
	    set_option(transfer, DNS_CACHE_TIMEOUT, -1L) ||
	    set_option(transfer, RESOLVER_START_FUNCTION, handle_resolver_start) ||
	    set_option(transfer, RESOLVER_START_DATA, transfer) ||
	    set_option(transfer, OPENSOCKETFUNCTION, open_socket) ||
	    set_option(transfer, OPENSOCKETDATA, transfer) ||
	    set_option(transfer, PREREQFUNCTION, handle_request_start) ||
	    set_option(transfer, PREREQDATA, transfer) ||
	    (transfer->ca_path && set_option(transfer, CAINFO, transfer->ca_path)))
		return fail(-ELIBBAD,
			    "libcurl rejected an option; version 7.85 or later is required");
	/* A TLS backend that does not support a blob reads the path. */
	if (ca_blob.len && !set_option(transfer, CAINFO_BLOB, &ca_blob))
		set_option(transfer, CAINFO, nullptr);
	return 0;
}

/* Returns the value of the header `name` in the last response, or "" if it is absent. */
static const char *get_header_value(const struct transfer *transfer, const char *name)
{
	struct curl_header *header;

	if (libcurl.curl_easy_header(transfer->curl, name, 0, CURLH_HEADER, -1, &header))
		return "";
	return header->value;
}

/* A value that does not fit in `size` bytes is stored as empty. */
static void copy_header(const struct transfer *transfer, const char *name, char *value, size_t size)
{
	if (snprintf(value, size, "%s", get_header_value(transfer, name)) >= (int)size)
		*value = '\0';
}

static void parse_response_headers(const struct transfer *transfer, struct download *download)
{
	struct validators *validators = &download->validators;
	long version = 0;

	copy_header(transfer, "ETag", validators->etag, sizeof(validators->etag));
	copy_header(transfer, "Last-Modified", validators->last_modified,
		    sizeof(validators->last_modified));
	/* The list may change again within this second: RFC 9110, 8.8.2.2. */
	if (streq(validators->last_modified, get_header_value(transfer, "Date")))
		*validators->last_modified = '\0';

	download->gzip_encoded = strcasestr(get_header_value(transfer, "Content-Encoding"), "gzip");
	get_info(transfer, HTTP_VERSION, &version);
	download->close_delimited = version < CURL_HTTP_VERSION_2_0 &&
				    !*get_header_value(transfer, "Content-Length") &&
				    !*get_header_value(transfer, "Transfer-Encoding");
}

static int translate_curl_error(const struct transfer *transfer, CURLcode code)
{
	long system_error = 0;

	if (transfer->write_error)
		return fail(transfer->write_error, "cannot store the download: %m");
	if (code == CURLE_FILESIZE_EXCEEDED ||
	    transfer->received_bytes > transfer->limits.max_bytes)
		return fail(-EFBIG, "the download is over the limit of %s",
			    size_to_text(transfer->limits.max_bytes));
	switch (code) {
	case CURLE_PARTIAL_FILE:
		return fail(-EPIPE, "the download was truncated");
	case CURLE_OPERATION_TIMEDOUT:
		return fail(-ETIMEDOUT, "the download timed out");
	case CURLE_TOO_MANY_REDIRECTS:
		return fail(-ELOOP, "more than %ld redirects", MAX_REDIRECTS);
	case CURLE_UNSUPPORTED_PROTOCOL:
		return fail(-EPROTO,
			    "the response is not HTTP, or redirects to a less safe protocol");
	case CURLE_PEER_FAILED_VERIFICATION:
		/* libcurl's detailed message is shown only here, because others may contain a URL.
		 */
		return fail(-EKEYREJECTED, "%s", transfer->error_buffer);
	case CURLE_COULDNT_CONNECT:
		get_info(transfer, OS_ERRNO, &system_error);
		return fail(-(int)system_error ?: -ENOTCONN, "cannot connect: %m");
	default:
		return fail(-EIO, "%s", libcurl.curl_easy_strerror(code));
	}
}

static bool is_connection_failure(const struct transfer *transfer, CURLcode code)
{
	switch (code) {
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_SEND_ERROR:
	case CURLE_RECV_ERROR:
	case CURLE_PROXY:
		return !transfer->received_bytes;
	default:
		return false;
	}
}

static int perform_transfer(struct transfer *transfer, struct download *download)
{
	CURLcode code = libcurl.curl_easy_perform(transfer->curl);
	curl_off_t retry_after = 0;
	long status = 0;

	if (is_connection_failure(transfer, code))
		download->failure = FEED_FAILURE_CONNECTION;
	if (code && code != CURLE_HTTP_RETURNED_ERROR)
		return translate_curl_error(transfer, code);
	get_info(transfer, RESPONSE_CODE, &status);
	download->not_modified = status == 304 && (*download->validators.etag ||
						   *download->validators.last_modified);
	if (status == 200)
		parse_response_headers(transfer, download);
	if (status == 200 || download->not_modified)
		return 0;
	get_info(transfer, RETRY_AFTER, &retry_after);
	download->failure = FEED_FAILURE_STATUS;
	download->retry_after_seconds = min(max(retry_after, 0), MAX_RETRY_AFTER_SECONDS);
	return fail(-EREMOTEIO, "the server returned HTTP status %ld", status);
}

static int run_transfer(const struct feed *feed, struct download *download)
{
	__cleanup(transfer_free) struct transfer transfer = {
		.curl = libcurl.curl_easy_init(),
		.limits = feed->limits,
		.body_fd = download->body_fd,
		.ca_path = getenv("CURL_CA_BUNDLE") ?: getenv("SSL_CERT_FILE"),
		.servers = &download->servers,
	};
	int err;

	/* Only root may be able to read it. If this fails, libcurl reports it for an https URL. */
	if (transfer.ca_path)
		file_map(transfer.ca_path, &transfer.ca_bundle);
	TRY(privileges_drop());
	if (!transfer.curl)
		return fail_out_of_memory();
	TRY(feed_validate_url(feed->url));
	TRY(add_header(&transfer, "If-None-Match", download->validators.etag));
	TRY(add_header(&transfer, "If-Modified-Since", download->validators.last_modified));
	/* CURLOPT_ACCEPT_ENCODING is not used, because it accepts a truncated gzip stream. */
	TRY(add_header(&transfer, "Accept-Encoding", "gzip"));
	TRY(configure_transfer(&transfer, feed->url));
	err = perform_transfer(&transfer, download);
	record_servers(&transfer);
	return err;
}

int download_feed(const struct feed *feed, struct download *download)
{
	/* With CURLOPT_NOSIGNAL, libcurl does not ignore SIGPIPE itself. */
	signal(SIGPIPE, SIG_IGN);
	TRY(download_init());
	return run_transfer(feed, download);
}
