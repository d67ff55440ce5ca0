#include "service/config.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ini.h>

#include "instance/sources.h"
#include "shared/layout.h"
#include "util/number.h"

#define DEFAULT_METRICS_ENDPOINT "127.0.0.1:9797"
#define BLANKS " \t"

constexpr int MAX_LINE_SIZE = 8192;
constexpr u32 DEFAULT_REFRESH_SECONDS = 3600;
constexpr u32 MAX_DURATION_SECONDS = 30 * 24 * 3600;

DEFINE_CLEANUP(FILE *, fclose)

struct parser {
	struct config *config;
	FILE *file;
	const char *path;
	u32 refresh_seconds; /* for URLs without their own interval */
	u32 line_number;
	int error;
};

static int parse_seconds(const char *key, const char *text, u32 *seconds)
{
	u64 value;

	TRY(parse_duration(text, &value));
	if (!value || value > MAX_DURATION_SECONDS)
		return fail(-ERANGE, "duration \"%s\" for %s is out of range: expected 1s to 30d",
			    text, key);
	*seconds = value;
	return 0;
}

static int add_interfaces(struct config *config, char *names)
{
	for (char *name; (name = strtok_r(names, BLANKS ",", &names));) {
		/* The value is not quoted, since a misplaced URL could contain a password. */
		if (strlen(name) >= IF_NAMESIZE || strpbrk(name, "/:*"))
			return fail(-EINVAL,
				    "invalid interface name: expected at most %d characters and "
				    "none of / : *",
				    IF_NAMESIZE - 1);
		if (config->interfaces.count == MAX_INTERFACES)
			return fail(-E2BIG, "more than %d interfaces; use several filters",
				    MAX_INTERFACES);
		if (!strings_contain(&config->interfaces, name))
			TRY(strings_add(&config->interfaces, name));
	}
	return 0;
}

/* Removes a suffix such as "every 10m" from `url`, and stores its value in `refresh_seconds`. */
static int split_interval(char *url, u32 *refresh_seconds)
{
	char *suffix = url + strcspn(url, BLANKS);

	if (!*suffix)
		return 0;
	*suffix++ = '\0';
	suffix += strspn(suffix, BLANKS);
	if (strncmp(suffix, "every", strlen("every")) != 0)
		return fail(-EINVAL, "only an interval, such as \"every 10m\", may follow a URL");
	suffix += strlen("every");
	return parse_seconds("every", suffix + strspn(suffix, BLANKS), refresh_seconds);
}

static const char *make_path_absolute(struct path *buffer, const char *config_path,
				      const char *path)
{
	return path_format(buffer, "%.*s/%s", (int)(strrchr(config_path, '/') - config_path),
			   config_path, path);
}

static int parse_location(const struct parser *parser, char *value, struct source_config *source)
{
	const char *location = value;
	struct path absolute_path;

	if (is_feed_url(value))
		TRY(split_interval(value, &source->refresh_seconds));
	else if (strstr(value, "://") || streq(value, "-"))
		return fail(-EINVAL, "a list must be a file, a directory or an http(s) URL");
	else if (*value != '/' && !is_address_text(value))
		location = make_path_absolute(&absolute_path, parser->path, value);
	source->location = strdup(location);
	return source->location ? 0 : fail_out_of_memory();
}

static int add_source(struct parser *parser, char *value, bool is_allowlist)
{
	struct source_config source = { .is_allowlist = is_allowlist,
					.line_number = parser->line_number };
	struct config *config = parser->config;

	if (config->sources.count == MAX_LISTS)
		return fail(-E2BIG, "more than %d lists; merge some of them", MAX_LISTS);
	TRY(vec_reserve(&config->sources, 1));
	TRY(parse_location(parser, value, &source));
	config->sources.items[config->sources.count++] = source;
	vec_for_each(other, &config->sources)
		if (other->line_number < source.line_number &&
		    streq(other->location, source.location))
			return fail(-EEXIST, "duplicate of the list on line %u",
				    other->line_number);
	return 0;
}

static int parse_endpoint(char *text, union endpoint *endpoint)
{
	char *colon = strrchr(text, ':'), *end;
	unsigned long port = strtoul(colon ? colon + 1 : text, &end, 10);
	const char *host = colon ? text : "127.0.0.1";

	memset(endpoint, 0, sizeof(*endpoint));
	if (streq(text, "off") || streq(text, "no"))
		return 0;
	if (colon)
		*colon = '\0';
	if (colon && *text == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		if (inet_pton(AF_INET6, text + 1, &endpoint->ipv6.sin6_addr))
			endpoint->any.sa_family = AF_INET6;
	} else if (inet_pton(AF_INET, streq(host, "localhost") ? "127.0.0.1" : host,
			     &endpoint->ipv4.sin_addr)) {
		endpoint->any.sa_family = AF_INET;
	}
	if (!endpoint->any.sa_family || *end || !port || port > UINT16_MAX)
		return fail(-EINVAL, "invalid value for metrics: expected PORT, ADDRESS:PORT, "
				     "[ADDRESS]:PORT or off");
	endpoint->ipv4.sin_port = htons(port); /* sin6_port has the same offset */
	return 0;
}

static int set_key(struct parser *parser, const char *key, char *value)
{
	struct config *config = parser->config;
	const struct option_descriptor *option;

	if (!*value)
		return fail(-EINVAL, "key \"%s\" has no value", key);
	if (streq(key, "interface"))
		return add_interfaces(config, value);
	if (streq(key, "list") || streq(key, "allow"))
		return add_source(parser, value, streq(key, "allow"));
	if (streq(key, "refresh"))
		return parse_seconds(key, value, &parser->refresh_seconds);
	if (streq(key, "metrics"))
		return parse_endpoint(value, &config->metrics);
	if (streq(key, "download-timeout"))
		return parse_seconds(key, value, &config->limits.timeout_seconds);
	if (streq(key, "download-limit"))
		return parse_size(value, &config->limits.max_bytes);
	if ((option = option_find(load_option_table, key)))
		return option_set(option, &config->load, "", value);
	if ((option = option_find(attach_option_table, key)))
		return option_set(option, &config->attach, "", value);
	return fail(-EINVAL, "unknown key \"%s\"; bloomwall(8) lists the keys", key);
}

static char *strip_quotes(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

static int handle_key_value(void *context, const char *section, const char *key, const char *value)
{
	struct parser *parser = context;
	autofree char *copy = strdup(value);

	if (*section)
		parser->error = fail(-EINVAL, "sections are not supported; remove [%s]", section);
	else
		parser->error =
			copy ? set_key(parser, key, strip_quotes(copy)) : fail_out_of_memory();
	return !parser->error;
}

/* Replaces inih's reader, which gives the handler no line number and splits an overlong line. */
static char *read_line(char *line, int size, void *context)
{
	struct parser *parser = context;
	int length = 0;

	parser->line_number++;
	for (int c = 0; c != '\n' && (c = getc(parser->file)) != EOF; line[length++] = c) {
		if (c == '\r' && (c = getc(parser->file)) != '\n') {
			ungetc(c, parser->file);
			c = '\n';
		}
		if (!c)
			parser->error = fail(
				-EILSEQ, "the line contains a NUL byte; save the file as UTF-8");
		else if (length == size - 1)
			parser->error = fail(-E2BIG, "the line exceeds %d bytes", size - 2);
		if (parser->error)
			return nullptr;
	}
	if (ferror(parser->file))
		parser->error = fail(-errno, "cannot read the file: %m");
	line[length] = '\0';
	return length && !parser->error ? line : nullptr;
}

int config_parse(struct config *config, FILE *file, const char *path)
{
	struct parser parser = { config, file, path, .refresh_seconds = DEFAULT_REFRESH_SECONDS };
	int result;

	ini_max_line = MAX_LINE_SIZE;
	ini_allow_multiline = false;
	ini_stop_on_first_error = true;
	ini_inline_comment_prefixes = "#;";
	parse_endpoint((char[]){ DEFAULT_METRICS_ENDPOINT }, &config->metrics);

	result = ini_parse_stream(read_line, &parser, handle_key_value, &parser);
	if (parser.error)
		return fail(parser.error, "%s:%u: %s", path, parser.line_number, error_get_text());
	if (result)
		return fail(-EINVAL, "%s:%u: expected \"key = value\"", path, parser.line_number);
	if (!config->interfaces.count)
		return fail(-EINVAL, "%s names no interface; add a line like \"interface = eth0\"",
			    path);
	vec_for_each(source, &config->sources)
		source->refresh_seconds = source->refresh_seconds ?: parser.refresh_seconds;
	return 0;
}

/* A file beside the configuration takes precedence over the address that its name spells. */
static int resolve_address_text(struct source_config *source, const char *config_path)
{
	const char *path = make_path_absolute(&(struct path){}, config_path, source->location);
	char *copy;

	if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW))
		return 0;
	copy = strdup(path);
	if (!copy)
		return fail_out_of_memory();
	free(exchange(source->location, copy));
	return 0;
}

static int check_location(const char *location, bool requires_lists)
{
	if (is_feed_url(location))
		return feed_validate_url(location);
	if (requires_lists && !is_address_text(location) && access(location, R_OK))
		return fail(-errno, "cannot read %s: %m", location);
	return 0;
}

int config_read(struct config *config, const char *path, bool requires_lists)
{
	__cleanup(fclose_pointer) FILE *file = fopen(path, "re");

	if (!file)
		return fail(-errno,
			    "cannot read %s: %m; create it, or select another file with --config",
			    path);
	TRY(config_parse(config, file, path));
	vec_for_each(source, &config->sources) {
		int err;

		if (is_address_text(source->location))
			TRY(resolve_address_text(source, path));
		err = check_location(source->location, requires_lists);
		if (err)
			return fail(err, "%s:%u: %s", path, source->line_number, error_get_text());
	}
	return 0;
}

struct feed config_make_feed(const struct config *config, const struct source_config *source)
{
	return (struct feed){
		.url = source->location,
		.options = source_get_read_options(&config->load, source->location,
						   source->is_allowlist),
		.limits = config->limits,
	};
}

void config_free(struct config *config)
{
	strings_free(&config->interfaces);
	vec_for_each(source, &config->sources)
		free(source->location);
	vec_free(&config->sources);
	load_options_free(&config->load);
}
