#include "instance/status.h"

#include <stdio.h>

#include "feed/cache.h"
#include "instance/report.h"
#include "instance/statistics.h"
#include "instance/view.h"
#include "kernel/live_map.h"
#include "policy/live_rules.h"
#include "table/build.h"

/* The vector is the first member, so vec_free() releases it. */
struct memory_sum {
	u32_vec counted_ids;
	u64 bytes;
};

static int read_interfaces(const struct instance *instance, struct status *status)
{
	vec_for_each(attachment, &instance->attachments) {
		struct interface_status interface = { .mode = attachment->interface.xdp_mode,
						      .egress = attachment->egress.program.id };

		snprintf(interface.name, sizeof(interface.name), "%s", attachment->interface.name);
		if (is_attached(attachment))
			TRY(vec_push(&status->interfaces, interface));
	}
	return 0;
}

static int read_exemptions(const struct policy *policy, u32 kinds, struct status *status)
{
	autovec exemption_vec exemptions = {};

	TRY(policy_find_exemptions(policy, kinds, &exemptions));
	vec_for_each(exemption, &exemptions)
		TRY(strings_add(&status->spared,
				exemption_to_text(&policy->rules.lists, exemption)));
	return 0;
}

/* Takes the labels out of `policy`. */
static int read_rules(struct policy *policy, struct status *status)
{
	TRY(read_exemptions(policy, ALL_KINDS & ~LIVE_KINDS, status));
	TRY(read_exemptions(policy, LIVE_KINDS, status));
	status->live_entries = live_rules_count(&policy->live);
	vec_for_each(list, &policy->rules.lists) {
		TRY(vec_push(&status->lists, (struct list_status){ .list = *list }));
		list->label = nullptr;
		status->entries += list->allows ? 0 : list->entries;
	}
	return 0;
}

static int read_failed_updates(const string_vec *sources, struct status *status)
{
	vec_for_each(source, sources) {
		struct feed_metadata metadata;
		struct failed_update update;

		if (!is_feed_url(*source))
			continue;
		/* The history needs no digest, so the copy is not read. */
		metadata_read(cache_format_path(&(struct path){}, *source), 0, &metadata);
		update.error = metadata.history.error;
		feed_format_label(&update.label, *source);
		if (update.error.failed_at)
			TRY(vec_push(&status->failed_updates, update));
	}
	return 0;
}

static int read_counters(struct instance_view *view, enum direction direction,
			 struct status *status)
{
	__cleanup(direction_counters_close) struct direction_counters counters = {};

	TRY(direction_counters_open(&counters, &view->instance, direction));
	TRY(direction_counters_read_slot(&counters, SLOT_PROBABLE,
					 &status->dropped_probable[direction]));
	TRY(direction_counters_read_slot(&counters, SLOT_LIVE, &status->dropped_live[direction]));
	for (size_t i = 0; i < min(status->lists.count, view->manifest.list_slots.count); i++)
		TRY(direction_counters_read_slot(&counters, view->manifest.list_slots.items[i].slot,
						 &status->lists.items[i].dropped[direction]));
	status->counters[direction] = counters.counters;
	status->egress |= direction == EGRESS && counters.has_list_counters;
	return 0;
}

static double get_observed_fpr(const struct manifest *manifest, const struct counters *counters)
{
	u64 passed = counters[INGRESS].passed.packets + counters[EGRESS].passed.packets;
	u64 false_positives = count_false_positives(&counters[INGRESS]) +
			      count_false_positives(&counters[EGRESS]);

	if (passed <= manifest->initial_passed ||
	    false_positives < manifest->initial_false_positives)
		return 0;
	return min((double)(false_positives - manifest->initial_false_positives) /
			   (double)(passed - manifest->initial_passed),
		   1);
}

static int add_map_memory(void *context, int fd, const struct bpf_map_info *info,
			  struct map_selector)
{
	struct memory_sum *sum = context;
	u64 bytes;

	vec_for_each(id, &sum->counted_ids)
		if (*id == info->id)
			return 0;
	TRY(map_get_memory(fd, &bytes));
	sum->bytes += bytes;
	return vec_push(&sum->counted_ids, info->id);
}

/* Takes ownership of `result`, a descriptor or -errno. A map that has gone takes no memory. */
static int add_opened_map(struct memory_sum *sum, int result)
{
	autoclose int fd = result;
	struct bpf_map_info info;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	TRY(map_get_info(fd, &info));
	return add_map_memory(sum, fd, &info, (struct map_selector){});
}

/* A pinned map takes memory even while no program uses it. */
static int read_memory(struct instance *instance, struct status *status)
{
	autoclose int live_fd =
		instance_open_map(instance, (struct map_selector){ .kind = MAP_LIVE });
	__cleanup(globfree) glob_t pins = {};
	autovec struct memory_sum sum = {};

	if (live_fd >= 0)
		TRY(add_opened_map(&sum, live_map_open_fd(live_fd)));
	TRY(attachments_visit_maps(&instance->attachments, add_map_memory, &sum));
	if (instance->has_valid_pins)
		TRY(paths_find(pathf("%s/{," TABLES_DIRECTORY "/}*", instance->pin_directory.text),
			       &pins));
	for (size_t i = 0; i < pins.gl_pathc; i++)
		if (!streq(basename(pins.gl_pathv[i]), TABLES_DIRECTORY))
			TRY(add_opened_map(&sum, map_open_pin(pins.gl_pathv[i])));
	status->memory = sum.bytes;
	return 0;
}

int query_status(const char *name, struct status *status)
{
	__cleanup(view_close) struct instance_view view = {};
	const struct manifest *manifest = &view.manifest;

	TRY(view_open(&view, name,
		      VIEW_ATTACHMENTS | VIEW_MANIFEST | VIEW_POLICY | VIEW_LIVE_RULES));
	view_report_interrupted_update(&view);
	status->loaded_at = manifest->loaded_at;
	status->filter = manifest->filter;
	status->exact = manifest->is_exact;
	status->expected_rate = get_expected_fpr(manifest->filter_stats);
	memcpy(status->filter_stats, manifest->filter_stats, sizeof(status->filter_stats));
	status->failures = exchange(view.manifest.failures, (list_failure_vec){});
	TRY(read_failed_updates(&manifest->options.lists, status));
	TRY(read_failed_updates(&manifest->options.allow_lists, status));
	TRY(read_interfaces(&view.instance, status));
	TRY(read_rules(&view.snapshot.policy, status));
	TRY(read_counters(&view, INGRESS, status));
	TRY(read_counters(&view, EGRESS, status));
	status->observed_rate = get_observed_fpr(manifest, status->counters);
	return read_memory(&view.instance, status);
}

void status_free(struct status *status)
{
	vec_for_each(list, &status->lists)
		free(list->list.label);
	vec_free(&status->lists);
	vec_free(&status->interfaces);
	vec_free(&status->failed_updates);
	list_failures_free(&status->failures);
	strings_free(&status->spared);
}
