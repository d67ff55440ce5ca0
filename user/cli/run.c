#include "cli/cli.h"
#include "service/service.h"

/* Returns "edge" for /etc/bloomwall/edge.conf, and nullptr for a path outside that directory. */
static const char *get_instance_name(struct path *name, const char *config_path)
{
	const char *file = config_path + strlen(ETC_ROOT "/");
	size_t length;

	if (strncmp(config_path, ETC_ROOT "/", strlen(ETC_ROOT "/")) != 0)
		return nullptr;
	length = strcspn(file, "./");
	return length && streq(file + length, ".conf") ?
		       path_format(name, "%.*s", (int)length, file) :
		       nullptr;
}

int run_command(struct invocation *invocation)
{
	__cleanup(config_free) struct config config = {};
	autofree char *directory = get_current_dir_name();
	const char *name = invocation->name;
	struct path path, implied;

	if (!invocation->config)
		path_format(&path, ETC_ROOT "/%s.conf", name);
	else if (*invocation->config == '/')
		path_format(&path, "%s", invocation->config);
	else
		path_format(&path, "%s/%s", directory ?: "/proc/self/cwd", invocation->config);
	if (!invocation->has_name)
		name = get_instance_name(&implied, path.text) ?: name;
	if (!invocation->check)
		return service_run(name, path.text);
	return config_read(&config, path.text, true);
}
