#include <net/if.h>

#include "cli/cli.h"
#include "cli/drop_details.h"
#include "cli/output.h"
#include "instance/drop_log.h"
#include "kernel/counters.h"
#include "policy/key.h"
#include "util/clock.h"

/* One drop as text. A field that the packet lacks is empty. */
struct log_line {
	struct drop_details details;
	char time[40];
	char interface[IF_NAMESIZE];
	struct key_text_buffer source, destination;
};

static volatile sig_atomic_t should_stop;

static void handle_signal(int number)
{
	should_stop = number;
}

static void format_time(u64 since_boot_ns, char *text, size_t size)
{
	u64 ns = get_clock_ns(CLOCK_REALTIME) - get_boot_time_ns() + since_boot_ns;
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	size_t length = strftime(text, size, "%FT%T", gmtime(&seconds));

	snprintf(text + length, size - length, ".%06lluZ", ns % NS_PER_SECOND / 1000);
}

static void describe_drop(const struct drop_event *drop, struct log_line *line)
{
	struct drop_details *details = &line->details;

	drop_describe(drop, details);
	format_time(drop->boot_time_ns, line->time, sizeof(line->time));
	if (!if_indextoname(drop->ifindex, line->interface))
		snprintf(line->interface, sizeof(line->interface), "if%u", drop->ifindex);
	if (!details->has_addresses)
		return;
	range_format(&line->source, details->family, range_from_address(details->source));
	range_format(&line->destination, details->family, range_from_address(details->destination));
}

static const char *get_if_not_empty(const char *text)
{
	return *text ? text : nullptr;
}

static int print_drop_json(const struct drop_event *drop, const struct log_line *line,
			   const char *list)
{
	const struct drop_details *details = &line->details;

	return print_json(json_pack(
		"{ss so ss ss* ss* ss* so* so* ss* ss so si}", "time", line->time, "interface",
		json_escaped_string(line->interface), "direction",
		drop->direction == EGRESS ? "egress" : "ingress", "source",
		get_if_not_empty(line->source.text), "destination",
		get_if_not_empty(line->destination.text), "protocol", details->protocol,
		"source_port", details->has_ports ? json_integer(details->source_port) : nullptr,
		"destination_port",
		details->has_ports ? json_integer(details->destination_port) : nullptr, "name",
		get_if_not_empty(details->name), "reason",
		counter_names[drop->reason % COUNTER_COUNT], "list", json_escaped_string(list),
		"bytes", drop->length));
}

static void print_endpoint(const struct drop_details *details, const char *address, u16 port)
{
	if (!details->has_ports)
		fputs(*address ? address : "-", stdout);
	else
		printf(details->family == IPV6 ? "[%s]:%u" : "%s:%u", address, port);
}

static int print_drop(void *json, const struct drop_event *drop, const char *list)
{
	struct log_line line = {};
	const struct drop_details *details = &line.details;

	describe_drop(drop, &line);
	if (*(bool *)json)
		return print_drop_json(drop, &line, list);
	printf("%s ", line.time);
	print_escaped(stdout, line.interface);
	printf(" %s %s ", drop->direction == EGRESS ? "out" : "in", details->protocol ?: "-");
	print_endpoint(details, line.source.text, details->source_port);
	fputs(" > ", stdout);
	print_endpoint(details, line.destination.text, details->destination_port);
	printf(" %s %s ", get_if_not_empty(details->name) ?: "-",
	       counter_names[drop->reason % COUNTER_COUNT]);
	print_escaped(stdout, list);
	putchar('\n');
	return 0;
}

static int end_batch(void *json, u64 omitted_count)
{
	if (omitted_count && *(bool *)json)
		TRY(print_json(json_pack("{sI}", "left_out", (json_int_t)omitted_count)));
	else if (omitted_count)
		report_notice("%llu drops were omitted from the log", omitted_count);
	return flush_output();
}

int log_command(struct invocation *invocation)
{
	struct sigaction action = { .sa_handler = handle_signal,
				    .sa_flags = SA_RESTART | SA_RESETHAND };

	sigaction(SIGINT, &action, nullptr);
	sigaction(SIGTERM, &action, nullptr);
	return drop_log_listen(
		invocation->name,
		&(struct drop_listener){ print_drop, end_batch, &invocation->json, &should_stop });
}
