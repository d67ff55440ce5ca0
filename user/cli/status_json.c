#include "cli/status.h"
#include "table/filter.h"

static json_t *interfaces_to_json(const struct status *status)
{
	json_t *result = json_array();

	vec_for_each(interface, &status->interfaces)
		json_array_append_new(result, json_pack("{so ss sb}", "name",
							json_escaped_string(interface->name),
							"mode", attach_mode_names[interface->mode],
							"egress", interface->egress));
	return result;
}

static json_t *add_drop_counters(json_t *object, const struct packet_counter dropped[DIRECTIONS])
{
	json_object_set_new(object, "dropped", packet_counter_to_json(dropped[INGRESS]));
	json_object_set_new(object, "egress_dropped", packet_counter_to_json(dropped[EGRESS]));
	return object;
}

static json_t *lists_to_json(const struct status *status)
{
	json_t *result = json_array();

	vec_for_each(row, &status->lists) {
		const struct list_info *list = &row->list;
		json_t *item = json_pack(
			"{so sb sI sI sI}", "name", json_escaped_string(list->label), "allow",
			list->allows, "entries", (json_int_t)list->entries, "skipped",
			(json_int_t)list->skipped, "unreadable", (json_int_t)list->unreadable);

		json_array_append_new(result, add_drop_counters(item, row->dropped));
	}
	return result;
}

static json_t *failures_to_json(const struct status *status)
{
	json_t *result = json_array();

	vec_for_each(failure, &status->failures)
		json_array_append_new(
			result, json_pack("{so so ss}", "name", json_escaped_string(failure->label),
					  "error", json_escaped_string(failure->message), "effect",
					  failure_effect_names[failure->effect]));
	return result;
}

static json_t *failed_updates_to_json(const struct status *status)
{
	json_t *result = json_array();

	vec_for_each(update, &status->failed_updates)
		json_array_append_new(result,
				      json_pack("{so so sI}", "name",
						json_escaped_string(update->label.text), "error",
						json_escaped_string(update->error.text),
						"failed_at", (json_int_t)update->error.failed_at));
	return result;
}

static json_t *filter_stats_to_json(const struct status *status)
{
	json_t *result = json_object();

	for (enum filter_role role = 0; role < FILTER_ROLES; role++) {
		const struct filter_stats *stats = &status->filter_stats[role];

		if (stats->keys)
			json_object_set_new(result, filter_role_names[role],
					    json_pack("{sI sI si sf sf si}", "keys",
						      (json_int_t)stats->keys, "bits",
						      (json_int_t)stats->bits, "hashes",
						      stats->hashes, "fill", stats->fill, "rate",
						      stats->rate, "probes", stats->probes));
	}
	return result;
}

static json_t *spared_to_json(const struct status *status)
{
	json_t *result = json_array();

	vec_for_each(line, &status->spared)
		json_array_append_new(result, json_escaped_string(*line));
	return result;
}

json_t *status_to_json(const char *name, const struct status *status)
{
	json_t *live = json_pack("{sI}", "entries", (json_int_t)status->live_entries);

	return json_pack("{ss sI so sI sI ss sb sf so* so so so so so so so so so*}", "name", name,
			 "loaded_at", (json_int_t)status->loaded_at, "interfaces",
			 interfaces_to_json(status), "entries", (json_int_t)status->entries,
			 "memory_bytes", (json_int_t)status->memory, "filter",
			 filter_kind_names[status->filter], "exact", status->exact, "expected_rate",
			 status->expected_rate, "observed_rate",
			 status->exact ? json_real(status->observed_rate) : nullptr, "filters",
			 filter_stats_to_json(status), "spared", spared_to_json(status), "lists",
			 lists_to_json(status), "failed_lists", failures_to_json(status),
			 "failed_updates", failed_updates_to_json(status), "live",
			 add_drop_counters(live, status->dropped_live), "probable",
			 add_drop_counters(json_object(), status->dropped_probable), "counters",
			 counters_to_json(&status->counters[INGRESS]), "egress_counters",
			 status->egress ? counters_to_json(&status->counters[EGRESS]) : nullptr);
}
