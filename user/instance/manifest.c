#include "instance/manifest.h"

#include "util/text.h"

#define FORMAT_VERSION 2

/* For both json_pack() and json_unpack(). */
#define MANIFEST_FORMAT "{si so sI sI sI si sb sI sI so so sb so}"
#define FAILURE_FORMAT "[ooii]"
#define STATS_FORMAT "{sI sI si sf sf si}"

/* A path need not be UTF-8, as a JSON string must, so any other value is an array of bytes. */
static json_t *encode_value(const char *value)
{
	json_t *encoded = json_string(value);

	if (encoded)
		return encoded;
	for (encoded = json_array(); *value; value++) {
		if (json_array_append_new(encoded, json_integer((u8)*value))) {
			json_decref(encoded);
			return nullptr;
		}
	}
	return encoded;
}

static int append_new(json_t *array, json_t *item)
{
	return json_array_append_new(array, item) ? fail_out_of_memory() : 0;
}

static int append_option(void *options, const char *name, const char *value)
{
	return append_new(options, json_pack("[so]", name, encode_value(value)));
}

int manifest_write(int fd, const char *label, const struct manifest *manifest)
{
	autojson json_t *options = json_array(), *slots = json_array(), *all_stats = json_array();
	autojson json_t *failures = json_array(), *root = nullptr;
	autofree char *text = nullptr;
	int err;

	for (const struct option_descriptor *option = load_option_table; option->name; option++)
		TRY(option_visit_values(option, &manifest->options, append_option, options));
	vec_for_each(list, &manifest->list_slots)
		TRY(append_new(slots, json_pack("[iI]", list->slot, list->label_hash)));
	vec_for_each(failure, &manifest->failures)
		TRY(append_new(failures, json_pack(FAILURE_FORMAT, encode_value(failure->label),
						   encode_value(failure->message), failure->error,
						   failure->effect)));
	for (enum filter_role role = 0; role < FILTER_ROLES; role++) {
		const struct filter_stats *stats = &manifest->filter_stats[role];

		TRY(append_new(all_stats,
			       json_pack(STATS_FORMAT, "keys", stats->keys, "bits", stats->bits,
					 "hashes", stats->hashes, "fill", stats->fill, "rate",
					 stats->rate, "probes", stats->probes)));
	}
	root = json_pack(MANIFEST_FORMAT, "format", FORMAT_VERSION, "options",
			 take_pointer(options), "requested_at_ns", manifest->requested_at_ns,
			 "read_at_ns", manifest->read_at_ns, "loaded_at", manifest->loaded_at,
			 "filter", manifest->filter, "exact", manifest->is_exact, "initial_passed",
			 manifest->initial_passed, "initial_false_positives",
			 manifest->initial_false_positives, "list_slots", take_pointer(slots),
			 "filter_stats", take_pointer(all_stats), "service",
			 manifest->is_service_load, "failures", take_pointer(failures));
	text = json_dumps(root, JSON_COMPACT);
	if (!text)
		return fail_out_of_memory();
	err = write_all(fd, text, strlen(text));
	return err ? fail(err, "cannot write %s: %m", label) : 0;
}

int manifest_set_option(struct manifest *manifest, const char *name, const char *value)
{
	const struct option_descriptor *option = option_find(load_option_table, name);
	int err = option ? option_set(option, &manifest->options, "", value) : -EINVAL;

	return err == -EINVAL ? -EBADMSG : err;
}

/* Reverses encode_value(). `text` receives a terminated string. */
static int decode_value(json_t *value, byte_vec *text)
{
	if (json_is_string(value))
		return vec_append(text, json_string_value(value), json_string_length(value) + 1);
	for (size_t i = 0; i <= json_array_size(value); i++)
		TRY(vec_push(text, (char)json_integer_value(json_array_get(value, i))));
	return 0;
}

static int decode_option(struct manifest *manifest, json_t *pair)
{
	autovec byte_vec text = {};
	const char *name;
	json_t *value;

	if (json_unpack(pair, "[so]", &name, &value))
		return -EBADMSG;
	TRY(decode_value(value, &text));
	return manifest_set_option(manifest, name, text.items);
}

static int decode_failure(struct manifest *manifest, json_t *item)
{
	autovec byte_vec label = {}, message = {};
	json_t *encoded_label, *encoded_message;
	int error, effect;

	if (json_unpack(item, FAILURE_FORMAT, &encoded_label, &encoded_message, &error, &effect) ||
	    effect < 0 || effect >= FAILURE_EFFECTS)
		return -EBADMSG;
	TRY(decode_value(encoded_label, &label));
	TRY(decode_value(encoded_message, &message));
	return list_failures_add(
		&manifest->failures,
		(struct list_failure){ label.items, message.items, error, effect });
}

static int decode_json(struct manifest *manifest, json_t *root)
{
	json_t *options, *slots, *all_stats, *failures, *item;
	int version, is_exact, is_service_load;
	size_t index;

	if (json_unpack(root, MANIFEST_FORMAT, "format", &version, "options", &options,
			"requested_at_ns", &manifest->requested_at_ns, "read_at_ns",
			&manifest->read_at_ns, "loaded_at", &manifest->loaded_at, "filter",
			&manifest->filter, "exact", &is_exact, "initial_passed",
			&manifest->initial_passed, "initial_false_positives",
			&manifest->initial_false_positives, "list_slots", &slots, "filter_stats",
			&all_stats, "service", &is_service_load, "failures", &failures) ||
	    version != FORMAT_VERSION || !json_is_array(options))
		return -EBADMSG;
	manifest->is_exact = is_exact;
	manifest->is_service_load = is_service_load;
	json_array_foreach(failures, index, item)
		TRY(decode_failure(manifest, item));
	json_array_foreach(options, index, item)
		TRY(decode_option(manifest, item));
	json_array_foreach(slots, index, item) {
		struct list_slot list;

		if (json_unpack(item, "[iI]", &list.slot, &list.label_hash))
			return -EBADMSG;
		TRY(vec_push(&manifest->list_slots, list));
	}
	for (enum filter_role role = 0; role < FILTER_ROLES; role++) {
		struct filter_stats *stats = &manifest->filter_stats[role];

		if (json_unpack(json_array_get(all_stats, role), STATS_FORMAT, "keys", &stats->keys,
				"bits", &stats->bits, "hashes", &stats->hashes, "fill",
				&stats->fill, "rate", &stats->rate, "probes", &stats->probes))
			return -EBADMSG;
	}
	return 0;
}

int manifest_parse(struct manifest *manifest, const struct mapping *file)
{
	autojson json_t *root = json_loadb(file->data, file->size, 0, nullptr);

	TRY(root ? decode_json(manifest, root) : manifest_parse_fields(manifest, file));
	vec_for_each(list, &manifest->list_slots)
		if (list->slot >= LIST_SLOTS)
			return -EBADMSG;
	return manifest->filter < FILTER_KINDS ? 0 : -EBADMSG;
}

void manifest_free(struct manifest *manifest)
{
	load_options_free(&manifest->options);
	vec_free(&manifest->list_slots);
	list_failures_free(&manifest->failures);
	*manifest = (struct manifest){};
}
