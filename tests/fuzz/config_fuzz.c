/* Fuzzes the configuration parser and the redaction of the URLs that it accepts. */
#include <assert.h>

#include "instance/sources.h"
#include "service/config.h"

/* Asserts that the label of `url` contains no userinfo and no query. */
static void check_label(const char *url)
{
	struct path label;
	const char *host = strstr(feed_format_label(&label, url), "://") + 3;
	const char *query = strchr(host, '?');

	assert(!memchr(host, '@', strcspn(host, "/")));
	assert(!query || (!strncmp(query, "?***#", 5) && strlen(query) == 11));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	__cleanup(config_free) struct config config = {};
	FILE *file = fmemopen((void *)data, size, "r");
	int err = config_parse(&config, file, "/etc/a.conf");

	fclose(file);
	if (err) {
		assert(!strncmp(error_get_text(), "/etc/a.conf", 11));
		return 0;
	}
	assert(config.interfaces.count);
	vec_for_each(source, &config.sources) {
		assert(source->refresh_seconds);
		if (is_feed_url(source->location))
			check_label(source->location);
		else
			assert(*source->location == '/' || !*source->location ||
			       is_address_text(source->location));
	}
	return 0;
}
