#include "cli/cli.h"
#include "instance/change.h"

int detach_command(struct invocation *invocation)
{
	const char *interface = invocation->operand_count ? invocation->operands[0] : nullptr;

	return instance_detach(invocation->name, interface, invocation->load.force);
}
