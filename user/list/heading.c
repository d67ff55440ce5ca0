#include "list/heading.h"

/* Removes `word` if it is the last word of `name`, in snake_case, camelCase or with spaces. */
INLINE bool strip_last_word(struct span *name, const char *word)
{
	struct span rest = *name;

	if (!span_strip_suffix(&rest, word) || (!span_is_empty(rest) && is_letter(rest.end[-1]) &&
						!(rest.end[-1] & 0x20 & ~*rest.end)))
		return false;
	*name = rest;
	return true;
}

bool is_key_heading(struct span name)
{
	return strip_last_word(&name, "ip") || span_strip_suffix(&name, "ipv4") ||
	       span_strip_suffix(&name, "ipv6") || span_strip_suffix(&name, "address") ||
	       span_strip_suffix(&name, "addr") || span_strip_suffix(&name, "cidr") ||
	       span_strip_suffix(&name, "prefix") || span_strip_suffix(&name, "network") ||
	       span_strip_suffix(&name, "subnet") || strip_last_word(&name, "range") ||
	       span_strip_suffix(&name, "domain") || strip_last_word(&name, "host") ||
	       span_strip_suffix(&name, "hostname") || span_strip_suffix(&name, "fqdn") ||
	       span_equals(name, "indicator") || span_equals(name, "ioc") ||
	       span_equals(name, "ioc_value") || span_equals(name, "url") ||
	       (span_strip_suffix(&name, "name") && span_get_length(name) <= sizeof("domain") &&
		(span_starts_with(name, "domain") || span_starts_with(name, "host")));
}
