#include "cli/cli.h"
#include "instance/change.h"

int attach_command(struct invocation *invocation)
{
	if (is_feed_url(invocation->operands[0]))
		return fail(-EINVAL, "the interface comes first: bloomwall attach IFACE LIST...");
	invocation->attach.interface = invocation->operands[0];
	TRY(add_list_operands(invocation, 1));
	return instance_attach(invocation->name, &invocation->attach, &invocation->load);
}
