#include "cli/status.h"

#include "instance/report.h"
#include "table/filter.h"

const char *const filter_role_names[FILTER_ROLES] = {
	[FILTER_IPV4_HOSTS] = "ipv4",
	[FILTER_IPV6_HOSTS] = "ipv6",
	[FILTER_IPV4_NETWORKS] = "ipv4_networks",
	[FILTER_IPV6_NETWORKS] = "ipv6_networks",
	[FILTER_NAMES] = "names",
};

static void print_field(const char *heading, const char *text)
{
	printf("%-12s", heading);
	print_escaped(stdout, text);
	putchar('\n');
}

static void print_failed_update(const struct failed_update *update)
{
	char date[32];

	strftime(date, sizeof(date), "%F %T %Z", localtime(&update->error.failed_at));
	print_field("not updated", pathf("%s: %s", date,
					 feed_format_error(&(struct path){}, update->label.text,
							   update->error.text)));
}

static void print_overview(const char *name, const struct status *status)
{
	char loaded[32];

	strftime(loaded, sizeof(loaded), "%F %T %Z", localtime(&status->loaded_at));
	printf("filter      %s, loaded %s\ninterfaces ", name, loaded);
	vec_for_each(interface, &status->interfaces) {
		putchar(' ');
		print_escaped(stdout, interface->name);
		printf(" (%s%s)", attach_mode_names[interface->mode],
		       interface->egress ? ", egress" : "");
	}
	printf("%s\nentries     %llu listed, %llu live\nmemory      %s\n",
	       status->interfaces.count ? "" : " none", status->entries, status->live_entries,
	       size_to_text(status->memory));
	if (status->exact)
		printf("matches     exact; nothing unlisted is dropped\n"
		       "            the %s filter's false positives cost only a lookup: "
		       "%.3g%% expected, %.3g%% observed\n",
		       filter_kind_names[status->filter], status->expected_rate * 100,
		       status->observed_rate * 100);
	else
		printf("matches     probable; the %s filter's false positives, all dropped: "
		       "%.3g%% expected\n",
		       filter_kind_names[status->filter], status->expected_rate * 100);
	for (enum filter_role role = 0; role < FILTER_ROLES; role++) {
		const struct filter_stats *stats = &status->filter_stats[role];

		if (stats->keys)
			printf("            %s: %llu key%s, %llu bits, %u hashes, %.0f%% fill\n",
			       filter_role_names[role], stats->keys, stats->keys == 1 ? "" : "s",
			       stats->bits, stats->hashes, stats->fill * 100);
	}
	vec_for_each(line, &status->spared)
		print_field("spared", *line);
	vec_for_each(failure, &status->failures)
		print_field("failed", list_failure_to_text(failure));
	vec_for_each(update, &status->failed_updates)
		print_failed_update(update);
}

static struct packet_counter sum_directions(const struct packet_counter counters[DIRECTIONS])
{
	return (struct packet_counter){ counters[INGRESS].packets + counters[EGRESS].packets,
					counters[INGRESS].bytes + counters[EGRESS].bytes };
}

static void print_status(const char *name, const struct status *status)
{
	print_overview(name, status);
	print_counters(&status->counters[INGRESS], "arriving");
	if (status->egress)
		print_counters(&status->counters[EGRESS], "leaving");
	print_counter_heading("dropped by");
	vec_for_each(row, &status->lists)
		print_counter_row(sum_directions(row->dropped), list_to_text(&row->list));
	if (status->live_entries || sum_directions(status->dropped_live).packets)
		print_counter_row(sum_directions(status->dropped_live), "live entries");
	if (!status->exact || sum_directions(status->dropped_probable).packets)
		print_counter_row(sum_directions(status->dropped_probable), "a probable match");
}

static int print_current_status(const struct invocation *invocation)
{
	__cleanup(status_free) struct status status = {};

	TRY(query_status(invocation->name, &status));
	if (invocation->json)
		return print_json(status_to_json(invocation->name, &status));
	if (invocation->watch && isatty(STDOUT_FILENO))
		fputs("\033[H\033[J", stdout);
	print_status(invocation->name, &status);
	return 0;
}

int status_command(struct invocation *invocation)
{
	TRY(print_current_status(invocation));
	while (invocation->watch) {
		TRY(flush_output());
		sleep(1);
		TRY(print_current_status(invocation));
	}
	return 0;
}
