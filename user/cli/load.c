/* load and reload. */
#include "cli/cli.h"
#include "instance/change.h"

int load_command(struct invocation *invocation)
{
	TRY(add_list_operands(invocation, 0));
	return instance_load(invocation->name, &invocation->load);
}

int reload_command(struct invocation *invocation)
{
	return instance_reload(invocation->name, invocation->load.force);
}
