#include "service/metrics.h"

#include "instance/status.h"
#include "util/text.h"

struct page {
	FILE *output;
	const char *metric; /* the metric that the next samples belong to */
	const struct status *status;
	string_vec list_labels; /* quoted, in the order of status->lists */
	string_vec feed_labels; /* quoted, in the order of the subscriptions */
};

static void begin_metric(struct page *page, const char *metric, const char *help)
{
	page->metric = metric;
	fprintf(page->output, "# HELP bloomwall_%s %s\n# TYPE bloomwall_%s %s\n", metric, help,
		metric, strstr(metric, "_total") ? "counter" : "gauge");
}

static void write_scalar_metric(struct page *page, const char *metric, double value,
				const char *help)
{
	begin_metric(page, metric, help);
	fprintf(page->output, "bloomwall_%s %.15g\n", metric, value);
}

/* `label_value` must already be quoted. */
static void write_sample(struct page *page, const char *label, const char *label_value, u64 value)
{
	fprintf(page->output, "bloomwall_%s{%s=%s} %llu\n", page->metric, label, label_value,
		value);
}

/* Returns an allocated label value. For printable text, JSON and Prometheus escapes are equal. */
static char *quote_label_value(const char *text)
{
	autojson json_t *string = json_escaped_string(text);

	return json_dumps(string, JSON_ENCODE_ANY);
}

/* Appends a unique label value, because duplicate samples make the entire page invalid. */
static int add_unique_label(string_vec *labels, const char *text)
{
	autofree char *label = quote_label_value(text);

	for (int suffix = 2; label && strings_contain(labels, label); suffix++)
		free(exchange(label, quote_label_value(pathf("%.4000s (%d)", text, suffix))));
	return label ? strings_add(labels, label) : fail_out_of_memory();
}

static u64 get_packet_count(const struct packet_counter *counter)
{
	return counter->packets;
}

static u64 get_byte_count(const struct packet_counter *counter)
{
	return counter->bytes;
}

static void write_direction_sample(struct page *page, enum direction direction, const char *label,
				   const char *label_value, u64 value)
{
	static const char *const names[DIRECTIONS] = { "ingress", "egress" };

	if (direction == INGRESS || page->status->egress)
		fprintf(page->output, "bloomwall_%s{direction=\"%s\",%s=%s} %llu\n", page->metric,
			names[direction], label, label_value, value);
}

static void write_counters(struct page *page, const char *label, enum counter first,
			   enum counter end, u64 (*get_value)(const struct packet_counter *))
{
	for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
		struct counters counters = page->status->counters[direction];

		for (enum counter id = first; id < end; id++)
			write_direction_sample(page, direction, label,
					       pathf("\"%s\"", counter_names[id]),
					       get_value(get_packet_counter(&counters, id)));
	}
}

static void write_drops(struct page *page, u64 (*get_value)(const struct packet_counter *))
{
	const struct status *status = page->status;

	for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
		for (size_t i = 0; i < status->lists.count; i++)
			if (!status->lists.items[i].list.allows)
				write_direction_sample(
					page, direction, "list", page->list_labels.items[i],
					get_value(&status->lists.items[i].dropped[direction]));
		write_direction_sample(page, direction, "list", "\"(live)\"",
				       get_value(&status->dropped_live[direction]));
		write_direction_sample(page, direction, "list", "\"(probable)\"",
				       get_value(&status->dropped_probable[direction]));
	}
}

static void write_traffic_metrics(struct page *page)
{
	begin_metric(page, "packets_total", "Packets by verdict reason.");
	write_counters(page, "reason", 0, VERDICT_COUNT, get_packet_count);
	begin_metric(page, "bytes_total", "Bytes by verdict reason.");
	write_counters(page, "reason", 0, VERDICT_COUNT, get_byte_count);
	begin_metric(page, "remarks_total",
		     "Packets by event, counted in addition to their verdict.");
	write_counters(page, "remark", VERDICT_COUNT, COUNTER_COUNT, get_packet_count);
	begin_metric(page, "list_dropped_packets_total",
		     "Dropped packets by the first matching list.");
	write_drops(page, get_packet_count);
	begin_metric(page, "list_dropped_bytes_total", "Dropped bytes by the first matching list.");
	write_drops(page, get_byte_count);
}

static void write_rule_metrics(struct page *page)
{
	const struct status *status = page->status;
	const struct list_status *lists = status->lists.items;

	write_scalar_metric(page, "entries", status->entries, "Entries in the active lists.");
	write_scalar_metric(page, "live_entries", status->live_entries,
			    "Entries created by add and allow.");
	write_scalar_metric(page, "memory_bytes", status->memory, "Kernel memory of all maps.");
	write_scalar_metric(page, "false_positive_ratio", status->exact ? 0 : status->expected_rate,
			    "Probability that an unlisted packet is dropped.");
	write_scalar_metric(page, "load_timestamp_seconds", status->loaded_at,
			    "Unix time of the last load.");
	begin_metric(page, "list_entries", "Entries in a list.");
	for (size_t i = 0; i < status->lists.count; i++)
		write_sample(page, "list", page->list_labels.items[i], lists[i].list.entries);
	begin_metric(page, "list_unreadable_lines", "Lines of a list that could not be parsed.");
	for (size_t i = 0; i < status->lists.count; i++)
		write_sample(page, "list", page->list_labels.items[i], lists[i].list.unreadable);
}

/* A failed list that keeps its rules has one sample, although it is in both vectors. */
static int write_list_health(struct page *page)
{
	__cleanup(strings_free) string_vec failed_labels = {};

	vec_for_each(failure, &page->status->failures)
		TRY(add_unique_label(&failed_labels, failure->label));
	begin_metric(page, "list_ok", "Whether the last load could read a list.");
	vec_for_each(label, &failed_labels)
		write_sample(page, "list", *label, 0);
	vec_for_each(label, &page->list_labels)
		if (!strings_contain(&failed_labels, *label))
			write_sample(page, "list", *label, 1);
	return 0;
}

static void write_interface_metrics(struct page *page, const struct config *config)
{
	begin_metric(page, "interface_attached", "Whether a configured interface is filtered.");
	vec_for_each(name, &config->interfaces) {
		autofree char *label = quote_label_value(*name);
		bool attached = false;

		vec_for_each(interface, &page->status->interfaces)
			attached |= streq(interface->name, *name);
		if (label)
			write_sample(page, "interface", label, attached);
	}
}

static void write_feed_metrics(struct page *page, const subscription_vec *subscriptions)
{
	char **labels = page->feed_labels.items;
	time_t now = time(nullptr);

	begin_metric(page, "feed_cached", "Whether a feed has a cached copy.");
	for (size_t i = 0; i < page->feed_labels.count; i++)
		write_sample(page, "feed", labels[i], subscriptions->items[i]->feed.has_copy);
	begin_metric(page, "feed_age_seconds", "Time since the server sent or confirmed the copy.");
	for (size_t i = 0; i < page->feed_labels.count; i++)
		if (subscriptions->items[i]->feed.has_copy)
			write_sample(page, "feed", labels[i],
				     max(now - subscriptions->items[i]->feed.confirmed_at, 0));
	begin_metric(page, "feed_refresh_interval_seconds",
		     "Configured refresh interval of a feed.");
	for (size_t i = 0; i < page->feed_labels.count; i++)
		write_sample(page, "feed", labels[i], subscriptions->items[i]->refresh_seconds);
	begin_metric(page, "feed_failures_total", "Downloads that failed or were rejected.");
	for (size_t i = 0; i < page->feed_labels.count; i++)
		write_sample(page, "feed", labels[i], subscriptions->items[i]->total_failures);
}

static void page_free(struct page *page)
{
	strings_free(&page->list_labels);
	strings_free(&page->feed_labels);
}

int metrics_write(FILE *output, const struct service *service)
{
	__cleanup(status_free) struct status status = {};
	__cleanup(page_free) struct page page = { output, .status = &status };
	bool loaded;

	/* This runs in a job of its own. The notices of a query would repeat with every scrape. */
	messages_set_sink(nullptr);
	loaded = !query_status(service->name, &status);
	vec_for_each(list, &status.lists)
		TRY(add_unique_label(&page.list_labels, list->list.label));
	vec_for_each(item, &service->subscriptions)
		TRY(add_unique_label(&page.feed_labels, (*item)->feed.label.text));

	begin_metric(&page, "build_info", "The version of the service.");
	write_sample(&page, "version", "\"" VERSION "\"", 1);
	write_scalar_metric(&page, "config_ok", !service->config_rejected,
			    "Whether the configuration file was valid when last read.");
	write_scalar_metric(&page, "enforce_ok", !service->consecutive_failures,
			    "Whether the last attempt to load and attach succeeded.");
	write_scalar_metric(&page, "loads_total", service->reconcile_state.load_count,
			    "Loads performed by the service.");
	write_scalar_metric(&page, "filter_loaded", loaded,
			    "Whether the filter exists and could be read.");
	write_interface_metrics(&page, &service->config);
	write_feed_metrics(&page, &service->subscriptions);
	if (loaded) {
		write_rule_metrics(&page);
		TRY(write_list_health(&page));
		write_traffic_metrics(&page);
	}
	return 0;
}
