#include "service/inputs.h"

#include <xxhash.h>

#include "instance/guard.h"
#include "service/tree_hash.h"

static void update_fingerprint(struct inputs *inputs, const void *data, size_t size)
{
	inputs->fingerprint = XXH3_64bits_withSeed(data, size, inputs->fingerprint) ?: 1;
}

static bool is_local_path(const struct source_config *source)
{
	return *source->location == '/';
}

static int add_source(struct inputs *inputs, const struct config *config,
		      const struct source_config *source)
{
	u64 digest = 0;

	if (is_feed_url(source->location)) {
		struct feed feed = config_make_feed(config, source);

		feed_query_cache(&feed);
		update_fingerprint(inputs, &feed.has_copy, sizeof(feed.has_copy));
		update_fingerprint(inputs, &feed.servers.revision, sizeof(feed.servers.revision));
		digest = feed.digest;
	} else if (is_local_path(source)) {
		digest = tree_hash_content(source->location, &inputs->busy_file_count);
	}
	update_fingerprint(inputs, &source->line_number, sizeof(source->line_number));
	update_fingerprint(inputs, &digest, sizeof(digest));
	return strings_add(source->is_allowlist ? &inputs->request.allow_lists :
						  &inputs->request.lists,
			   source->location);
}

int inputs_list_local_paths(const struct config *config, string_vec *paths)
{
	for (size_t i = 0; i < RESOLVER_FILES; i++)
		TRY(strings_add(paths, resolver_files[i]));
	vec_for_each(source, &config->sources)
		if (is_local_path(source))
			TRY(strings_add(paths, source->location));
	return 0;
}

int inputs_collect(struct inputs *inputs, const struct config *config)
{
	autovec protected_host_vec protected_hosts = {};

	inputs->request = config->load;
	TRY(inputs_list_local_paths(config, &inputs->local_paths));
	inputs->metadata_hash = trees_hash_metadata(&inputs->local_paths);
	if (!config->load.block_local)
		TRY(guard_find_protected_hosts(&protected_hosts, SEARCH_ALL_ROUTES));
	update_fingerprint(inputs, protected_hosts.items,
			   protected_hosts.count * sizeof(*protected_hosts.items));
	vec_for_each(source, &config->sources)
		TRY(add_source(inputs, config, source));
	return 0;
}

bool inputs_are_stale(const struct inputs *inputs)
{
	return trees_hash_metadata(&inputs->local_paths) != inputs->metadata_hash;
}

void inputs_free(struct inputs *inputs)
{
	load_options_free(&inputs->request);
	strings_free(&inputs->local_paths);
}
