#include "service/service.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/signalfd.h>

#include "instance/instance.h"
#include "instance/live_edit.h"
#include "service/inputs.h"
#include "service/metrics.h"
#include "service/netlink_events.h"
#include "service/notify.h"
#include "service/schedule.h"
#include "service/ssh_exemptions.h"

constexpr u64 FIRST_DOWNLOAD_TIMEOUT_MS = 5 * SECOND_MS;
constexpr u64 MAX_RECONCILE_RETRY_DELAY_MS = 600 * SECOND_MS;
constexpr u64 HTTP_RETRY_DELAY_MS = 60 * SECOND_MS;

static bool has_new_interface(const struct service *service)
{
	return reconcile_has_new_interface(&service->config, &service->reconcile_state);
}

/* A new device may reuse the ifindex of a deleted one. */
static void clear_attached_ifindex(void *context, u32 ifindex)
{
	struct service *service = context;

	for (size_t i = 0; i < service->config.interfaces.count; i++)
		if (service->reconcile_state.attached_ifindex[i] == ifindex)
			service->reconcile_state.attached_ifindex[i] = 0;
}

static void process_netlink_events(struct service *service)
{
	struct netlink_events events = netlink_events_read(
		service->netlink_fd, &service->gateways_hash, clear_attached_ifindex, service);

	if (events.default_route_changed)
		subscriptions_retry_failed(&service->subscriptions);
	if (events.default_route_changed || (events.link_changed && has_new_interface(service)))
		service->reconcile_due_at = service->first_download_deadline = 0;
}

static int write_metrics(FILE *output, void *service)
{
	return metrics_write(output, service);
}

/* A failure to listen is logged and retried, because it must not leave the host unfiltered. */
static void serve_metrics(struct service *service)
{
	if (!service->http.daemon && service->config.metrics.any.sa_family &&
	    get_boot_time_ms() >= service->http_retry_at &&
	    http_start(&service->http, &service->config.metrics)) {
		report_notice("%s", error_get_text());
		service->http_retry_at = get_boot_time_ms() + HTTP_RETRY_DELAY_MS;
	}
	http_process(&service->http);
}

/* Reads and applies the configuration file. On failure the service is unchanged. */
static int load_config(struct service *service)
{
	__cleanup(config_free) struct config config = {};
	__cleanup(strings_free) string_vec local_paths = {};

	TRY(config_read(&config, service->config_path, false));
	TRY(inputs_list_local_paths(&config, &local_paths));
	TRY(subscriptions_configure(&service->subscriptions, &config));
	if (memcmp(&config.metrics.ipv6, &service->config.metrics.ipv6, sizeof(config.metrics)) !=
	    0)
		http_stop(&service->http);
	config = exchange(service->config, config);
	file_monitor_set_roots(&service->file_monitor, &local_paths, get_boot_time_ms());
	service->reconcile_state =
		(struct reconcile_state){ .load_count = service->reconcile_state.load_count };
	service->reconcile_due_at = service->http_retry_at = 0;
	service->first_download_deadline = get_boot_time_ms() + FIRST_DOWNLOAD_TIMEOUT_MS;
	vec_for_each(interface, &service->config.interfaces)
		if (!if_nametoindex(*interface))
			report_notice("interface %s does not exist yet; waiting for it",
				      *interface);
	return 0;
}

static void reload_config(struct service *service)
{
	service->config_rejected = load_config(service) < 0;
	if (service->config_rejected)
		report_notice("%s (keeping the previous configuration)", error_get_text());
}

static int run_reconcile_job(void *context)
{
	struct service *service = context;

	/* Relative names are resolved already: one that remains is an address, and not a file. */
	if (chdir("/"))
		return fail(-errno, "cannot change to the directory /: %m");
	return reconcile_filter(service->name, &service->config, &service->reconcile_state);
}

static void finish_reconcile(struct service *service, int err)
{
	if (err) {
		u64 delay = compute_backoff(++service->consecutive_failures, SECOND_MS,
					    MAX_RECONCILE_RETRY_DELAY_MS);

		report_notice("%s (retrying in %llus)", error_get_text(), delay / SECOND_MS);
		service->reconcile_due_at =
			min(service->reconcile_due_at, get_boot_time_ms() + delay);
	} else {
		service->consecutive_failures = 0;
	}
	notify_systemd(err ? "READY=1\nSTATUS=The last change failed: see the journal" :
			     "READY=1\nSTATUS=Up to date");
}

static void start_reconcile_if_due(struct service *service, u64 *wake_at)
{
	u64 due_at = service->reconcile_due_at;
	int err;

	if (subscriptions_await_first_download(&service->subscriptions))
		due_at = max(due_at, service->first_download_deadline);
	if (due_at > get_boot_time_ms()) {
		*wake_at = min(*wake_at, due_at);
		return;
	}
	/* Only an unfiltered interface is too urgent to wait until local files stop changing. */
	if (service->file_monitor.change_pending && !has_new_interface(service))
		return;
	service->reconcile_due_at = TIME_NEVER;
	/* Its result would describe the rules that the job replaces. */
	job_cancel(&service->ssh_check.job);
	err = job_start(&service->reconcile_job, run_reconcile_job, service,
			&service->reconcile_state, sizeof(service->reconcile_state));
	if (err) {
		finish_reconcile(service, err);
		*wake_at = min(*wake_at, service->reconcile_due_at);
	}
}

static void process_ssh_sessions(struct service *service, u64 *wake_at)
{
	/* A load that has failed must wait for its retry delay. */
	bool is_load_scheduled =
		!service->reconcile_state.fingerprint && service->reconcile_due_at != TIME_NEVER;
	int err;

	if (!is_load_scheduled &&
	    periodic_job_process(&service->ssh_check, check_ssh_exemptions, (void *)service->name,
				 wake_at, &err) &&
	    err == -ESTALE)
		service->reconcile_due_at = service->reconcile_state.fingerprint = 0;
}

static int run_live_maintenance_job(void *name)
{
	return instance_maintain_live_entries(name);
}

static void maintain_live_entries(struct service *service, u64 *wake_at)
{
	int err;

	if (periodic_job_process(&service->live_maintenance, run_live_maintenance_job,
				 (void *)service->name, wake_at, &err) &&
	    exchange(service->live_maintenance_error, err) != err && err)
		report_notice("cannot maintain the live entries: %s", error_get_text());
}

/* Does all work that is due, and returns the time at which more becomes due. */
static u64 process_events(struct service *service)
{
	u64 wake_at = TIME_NEVER;
	int err;

	if (job_finished(&service->reconcile_job, &err))
		finish_reconcile(service, err);
	/* These modify `reconcile_state`, which a running job overwrites when it finishes. */
	if (!service->reconcile_job.pid) {
		process_netlink_events(service);
		if (exchange(service->reload_requested, false))
			reload_config(service);
		process_ssh_sessions(service, &wake_at);
	}
	/* Reset the backoff: only a retry detects that a file without a lease is complete. */
	if (file_monitor_process(&service->file_monitor, get_boot_time_ms())) {
		service->reconcile_due_at = 0;
		service->consecutive_failures = min(service->consecutive_failures, 1);
	}
	if (subscriptions_process(&service->subscriptions, &wake_at))
		service->reconcile_due_at = 0;
	if (!service->reconcile_job.pid)
		start_reconcile_if_due(service, &wake_at);
	maintain_live_entries(service, &wake_at);
	serve_metrics(service);
	return wake_at;
}

/* The file monitor's scan interval bounds the timeout, so it fits in an int. */
static void wait_for_events(struct service *service, u64 wake_at)
{
	u64 now = get_boot_time_ms();
	int inotify_fd = file_monitor_prepare_poll(&service->file_monitor, now, &wake_at);
	int http_fd = http_prepare_poll(&service->http, &wake_at);
	struct pollfd poll_fds[] = {
		{ .fd = service->signal_fd, .events = POLLIN },
		{ .fd = service->reconcile_job.pid ? -1 : service->netlink_fd, .events = POLLIN },
		{ .fd = inotify_fd, .events = POLLIN },
		{ .fd = http_fd, .events = POLLIN },
	};
	struct signalfd_siginfo info;

	poll(poll_fds, ARRAY_SIZE(poll_fds), wake_at > now ? wake_at - now : 0);
	while (read(service->signal_fd, &info, sizeof(info)) > 0) {
		service->reload_requested |= info.ssi_signo == SIGHUP;
		service->stop_requested |= info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT;
	}
}

static int open_signal_fd(void)
{
	sigset_t signals;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, nullptr);
	fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	return fd < 0 ? fail(-errno, "cannot create a signalfd: %m") : fd;
}

/*
 * Ensures one service for each filter, and returns the lock's descriptor. A POSIX record lock,
 * unlike flock(), is not inherited by a job that has just been forked.
 */
static int acquire_service_lock(const char *name)
{
	const char *path = pathf(RUN_ROOT "/%s.service", name);
	struct instance instance;
	autoclose int fd = -1;

	TRY(instance_init(&instance, name));
	TRY(instance_create_roots());
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail(-errno, "cannot open %s: %m", path);
	if (lockf(fd, F_TLOCK, 0))
		return fail(-EBUSY, "a service already runs for filter %s; stop it, or use --name",
			    name);
	return take_fd(fd);
}

static void service_free(struct service *service)
{
	job_cancel(&service->reconcile_job);
	job_cancel(&service->ssh_check.job);
	job_cancel(&service->live_maintenance.job);
	subscriptions_free(&service->subscriptions);
	http_stop(&service->http);
	file_monitor_free(&service->file_monitor);
	config_free(&service->config);
	close_fd(&service->signal_fd);
	close_fd(&service->netlink_fd);
}

int service_run(const char *name, const char *config_path)
{
	/* Declared first, so that it is released after the jobs are cancelled. */
	[[maybe_unused]] autoclose int lock_fd = -1;
	__cleanup(service_free) struct service service = {
		.name = name,
		.config_path = config_path,
		.signal_fd = -1,
		.netlink_fd = -1,
		.file_monitor = FILE_MONITOR_INIT,
		.http = { .write_page = write_metrics, .context = &service },
	};

	service.signal_fd = TRY(open_signal_fd());
	service.netlink_fd = TRY(netlink_events_open());
	lock_fd = TRY(acquire_service_lock(name));
	TRY(load_config(&service));
	while (!service.stop_requested)
		wait_for_events(&service, process_events(&service));
	report_notice("stopping; the filter stays active");
	return 0;
}
