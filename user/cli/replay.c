#include "cli/capture.h"
#include "cli/cli.h"
#include "cli/drop_details.h"
#include "cli/output.h"
#include "cli/replay_rows.h"
#include "instance/build.h"
#include "instance/report.h"
#include "instance/statistics.h"
#include "instance/view.h"
#include "kernel/bpffs.h"
#include "kernel/test_run.h"

struct replay {
	struct capture capture;
	struct instance_view view; /* with lists, it has no instance and is filled from them */
	struct test_run test_run;
	struct counters counters;
	struct replay_rows lists, keys;
};

static void replay_free(struct replay *replay)
{
	replay_rows_free(&replay->lists);
	replay_rows_free(&replay->keys);
	test_run_close(&replay->test_run);
	view_close(&replay->view);
	capture_close(&replay->capture);
}

static int build_from_lists(struct instance_view *view, const struct load_options *options)
{
	struct policy *policy = &view->snapshot.policy;

	TRY(kernel_check());
	TRY(build_temporary_policy(policy, options));
	TRY(build_generation(&view->generation, &view->manifest, policy));
	for (u32 i = 0; i < policy->rules.lists.count; i++) {
		view->generation.settings.counter_slots[i] = FIRST_LIST_SLOT + i;
		TRY(vec_push(&view->manifest.list_slots,
			     (struct list_slot){ .slot = FIRST_LIST_SLOT + i }));
	}
	report_lists(&policy->rules);
	report_exemptions(policy);
	return 0;
}

static int open_rules(struct instance_view *view, const struct invocation *invocation)
{
	if (invocation->load.lists.count)
		return build_from_lists(view, &invocation->load);
	if (!load_options_is_empty(&invocation->load))
		return fail(-EINVAL, "these options apply to lists; name some after the capture");
	return view_open(view, invocation->name, VIEW_MANIFEST | VIEW_POLICY | VIEW_TABLES);
}

static int count_drop(void *context, const struct drop_event *drop)
{
	struct replay *replay = context;
	const char *list = get_slot_label(&replay->view.manifest,
					  &replay->view.snapshot.policy.rules.lists, drop->slot);
	bool is_address = drop->reason == DROPPED_IPV4 || drop->reason == DROPPED_IPV6;
	struct drop_details details;

	drop_describe(drop, &details);
	TRY(replay_rows_add(&replay->lists, "", list, PASSED, drop->length));
	return replay_rows_add(
		&replay->keys,
		is_address ? range_to_text(details.family, range_from_address(details.source)) :
			     details.name,
		list, drop->reason, drop->length);
}

static int run_capture(struct replay *replay)
{
	struct instance *instance = &replay->view.instance;
	struct program_spec spec = { .settings = replay->view.generation.settings,
				     .tables = &replay->view.generation.tables };
	autoclose int live_map_fd = -1;
	u32 live_key_types = 0;

	if (instance->control) {
		live_map_fd =
			TRY(instance_open_map(instance, (struct map_selector){ .kind = MAP_LIVE }));
		spec.live_map_fd = live_map_fd;
		live_key_types = instance->control->live_key_types;
	}
	TRY(test_run_open(&replay->test_run, &spec, live_key_types, count_drop, replay));
	report_progress("replaying %s", replay->capture.path);
	for (;;) {
		int size = TRY(capture_read_frame(&replay->capture));

		if (!size)
			return test_run_read_counters(&replay->test_run, &replay->counters);
		TRY(test_run_frame(&replay->test_run, replay->capture.frame, size));
	}
}

static json_t *rows_to_json(const struct replay_rows *table)
{
	json_t *array = json_array();

	vec_for_each(item, &table->rows) {
		const struct replay_row *row = *item;

		json_array_append_new(array,
				      json_pack("{ss* ss* so sI sI}", "key",
						*row->key ? row->key : nullptr, "reason",
						*row->key ? counter_names[row->reason] : nullptr,
						"list", json_escaped_string(row->list), "packets",
						(json_int_t)row->dropped.packets, "bytes",
						(json_int_t)row->dropped.bytes));
	}
	return array;
}

static void print_replay(struct replay *replay)
{
	u64 packet_count = 0;

	for (enum counter counter = 0; counter < VERDICT_COUNT; counter++)
		packet_count += get_packet_counter(&replay->counters, counter)->packets;
	print_escaped(stdout, replay->capture.path);
	printf(": %llu of %llu packets would be dropped\n",
	       packet_count - replay->counters.passed.packets, packet_count);
	print_counters(&replay->counters, "by reason");
	if (!replay->keys.rows.count)
		return;
	print_counter_heading("by list");
	vec_for_each(row, &replay->lists.rows)
		print_counter_row((*row)->dropped, (*row)->list);
	print_counter_heading("by key");
	vec_for_each(row, &replay->keys.rows)
		print_counter_row((*row)->dropped,
				  pathf("%s  %s  %s", (*row)->key, counter_names[(*row)->reason],
					(*row)->list));
}

int replay_command(struct invocation *invocation)
{
	__cleanup(replay_free) struct replay replay = {};

	if (is_feed_url(invocation->operands[0]))
		return fail(-EINVAL,
			    "the capture file comes first: bloomwall replay CAPTURE LIST...");
	TRY(add_list_operands(invocation, 1));
	TRY(capture_open(&replay.capture, invocation->operands[0]));
	TRY(open_rules(&replay.view, invocation));
	TRY(run_capture(&replay));
	clear_progress();
	replay_rows_sort(&replay.lists);
	replay_rows_sort(&replay.keys);
	if (invocation->json)
		return print_json(json_pack(
			"{so so so}", "counters", counters_to_json(&replay.counters), "lists",
			rows_to_json(&replay.lists), "keys", rows_to_json(&replay.keys)));
	print_replay(&replay);
	return 0;
}
