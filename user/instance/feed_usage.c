#include "instance/feed_usage.h"

#include "feed/cache.h"
#include "instance/generation.h"

static int add_urls(string_vec *urls, const string_vec *sources)
{
	vec_for_each(source, sources)
		if (is_feed_url(*source) && !strings_contain(urls, *source))
			TRY(strings_add(urls, *source));
	return 0;
}

/* A concurrent commit may remove the manifest, and a damaged one cannot be reloaded. */
static int add_manifest_urls(string_vec *urls, const char *path)
{
	__cleanup(manifest_free) struct manifest manifest = {};
	__cleanup(mapping_free) struct mapping file = {};
	int err = file_map(path, &file) ?: manifest_parse(&manifest, &file);

	if (err)
		return err == -ENOENT || err == -EBADMSG ? 0 : err;
	TRY(add_urls(urls, &manifest.options.lists));
	return add_urls(urls, &manifest.options.allow_lists);
}

/* Appends the URLs of all loaded filters but `excluded_name`, which may be empty. */
static int list_used_urls(string_vec *urls, const char *excluded_name)
{
	const char *excluded_prefix = pathf(RUN_ROOT "/%s/", excluded_name);
	__cleanup(globfree) glob_t paths = {};

	TRY(paths_find(RUN_ROOT "/*/[0-9]*/" MANIFEST_FILE, &paths));
	for (size_t i = 0; i < paths.gl_pathc; i++)
		if (strncmp(paths.gl_pathv[i], excluded_prefix, strlen(excluded_prefix)) != 0)
			TRY(add_manifest_urls(urls, paths.gl_pathv[i]));
	return 0;
}

int exempt_feed_servers(struct policy *policy, const struct feed_servers *servers)
{
	for (size_t i = 0; i < servers->address_count; i++)
		TRY(protected_hosts_add(&policy->protected_hosts, servers->addresses[i].family,
					servers->addresses[i].address, GUARD_FEED_SERVER));
	for (size_t i = 0; i < servers->name_count; i++)
		if (!strings_contain(&policy->feed_server_names, servers->names[i]))
			TRY(strings_add(&policy->feed_server_names, servers->names[i]));
	return 0;
}

int exempt_other_feed_servers(struct policy *policy, const char *instance_name)
{
	__cleanup(strings_free) string_vec urls = {};

	TRY(list_used_urls(&urls, instance_name));
	vec_for_each(url, &urls) {
		struct feed_metadata metadata = {};

		/* The history needs no digest, so the copy is not read. */
		metadata_read(cache_format_path(&(struct path){}, *url), 0, &metadata);
		TRY(exempt_feed_servers(policy, &metadata.history.servers));
	}
	return 0;
}

void remove_unused_feeds(void)
{
	__cleanup(strings_free) string_vec urls = {};

	if (list_used_urls(&urls, "") || feeds_prune_cache(&urls))
		report_notice("cannot prune the feed cache: %s", error_get_text());
}
