#include "list/reserved_name.h"

bool is_system_hostname(struct span name)
{
	if (span_strip_prefix(&name, "local"))
		return span_is_empty(name) ||
		       span_equals_any(name,
				       WORDS("host", "host.", "host.localdomain", "host4", "host6",
					     "host4.localdomain4", "host6.localdomain6"));
	if (span_starts_with(name, "ip6-"))
		return !span_find(name, '.');
	return span_equals(name, "broadcasthost") || span_equals(name, "0.0.0.0");
}

bool is_rpz_trigger(struct span name)
{
	return span_strip_suffix(&name, ".rpz-ip") || span_strip_suffix(&name, ".rpz-nsip") ||
	       span_strip_suffix(&name, ".rpz-nsdname") ||
	       span_strip_suffix(&name, ".rpz-client-ip");
}
