/* The manifest of bloomwall 0.1.0: terminated "key=value" strings, the last being a checksum. */
#include <math.h>
#include <xxhash.h>

#include "instance/manifest.h"

#define CHECKSUM_FIELD_SIZE (sizeof("checksum=") + 16)

static u64 take_integer(char **text)
{
	return strtoull(*text, text, 10);
}

static int parse_field(struct manifest *manifest, const char *key, char *value)
{
	if (streq(key, "slot")) {
		u32 slot = take_integer(&value);

		return vec_push(&manifest->list_slots,
				(struct list_slot){ slot, take_integer(&value) });
	}
	if (streq(key, "figures")) {
		struct filter_stats *stats =
			&manifest->filter_stats[take_integer(&value) % FILTER_ROLES];

		stats->keys = take_integer(&value);
		stats->bits = take_integer(&value);
		stats->hashes = take_integer(&value);
		stats->fill = strtod(value, &value);
		stats->rate = strtod(value, &value);
		stats->probes = take_integer(&value);
		return isfinite(stats->fill) && isfinite(stats->rate) ? 0 : -EBADMSG;
	}
	if (streq(key, "loaded")) {
		manifest->loaded_at = (s64)take_integer(&value);
		manifest->filter = take_integer(&value);
		manifest->is_exact = take_integer(&value);
		manifest->initial_passed = take_integer(&value);
		manifest->initial_false_positives = take_integer(&value);
		return 0;
	}
	return manifest_set_option(manifest, key, value);
}

int manifest_parse_fields(struct manifest *manifest, const struct mapping *file)
{
	size_t size = file->size - CHECKSUM_FIELD_SIZE;
	const char *text = file->data;

	if (file->size <= CHECKSUM_FIELD_SIZE || text[size - 1] ||
	    memcmp(text + size, pathf("checksum=%016llx", (u64)XXH3_64bits(text, size)),
		   CHECKSUM_FIELD_SIZE) != 0)
		return -EBADMSG;
	for (const char *field = text; field < text + size; field += strlen(field) + 1) {
		autofree char *key = strdup(field);
		char *value = key;

		if (!key)
			return fail_out_of_memory();
		strsep(&value, "=");
		TRY(value ? parse_field(manifest, key, value) : -EBADMSG);
	}
	return 0;
}
