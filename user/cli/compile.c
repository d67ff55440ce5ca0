#include <fcntl.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "instance/report.h"
#include "instance/sources.h"
#include "policy/image.h"

/* If the operator omits the image's name, -o takes the name of the first list. */
static int check_output(const char *path)
{
	autoclose int fd = -1;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || is_image_file(fd))
		return 0;
	return fail(-EEXIST,
		    "the image would replace %s, which is not an image; remove it, or give -o "
		    "another name",
		    path);
}

/* The guard is not applied here, but by each host that loads the image. */
int compile_command(struct invocation *invocation)
{
	__cleanup(sources_free) struct sources sources = { .options = &invocation->load };
	__cleanup(rules_free) struct rules rules = {};

	if (!invocation->output)
		return fail(-EINVAL, "compile needs a file to write; add -o IMAGE");
	TRY(check_output(invocation->output));
	TRY(add_list_operands(invocation, 0));
	TRY(sources_fetch(&sources, FEED_REFRESH));
	TRY(sources_read(&sources, &rules));
	report_progress("sorting the entries");
	TRY(rules_sort(&rules));
	TRY(image_write(invocation->output, &rules));
	report_lists(&rules);
	if (invocation->load.block_local)
		report_notice(
			"an image keeps local entries; --block-local applies where it is loaded");
	return 0;
}
