#include "list/browser_rule.h"

#include "list/address.h"
#include "list/hostname.h"

bool is_cosmetic_rule(struct span line)
{
	struct span rest = span_take_until(&line, " \t"), sites = span_take_until(&rest, "#$");

	return span_get_length(rest) > 2 && is_one_of(rest.start[1], "#@?$%") &&
	       (span_is_empty(sites) || span_find(sites, '.'));
}

bool is_browser_rule(struct span line)
{
	struct span word = span_take_until(&line, " \t"), rest, site;
	struct key key;

	if (is_cosmetic_rule(word))
		return true;
	if (span_is_empty(word) || looks_like_address(word))
		return false;
	if (*word.start == '/' && span_get_length(word) > 2)
		return true;
	if (!span_is_empty(line))
		return false;
	rest = word;
	site = span_take_until(&rest, "/*^|$");
	if (span_peek(rest) == '/')
		return !hostname_parse_pattern(site, &key) || span_starts_with(word, "://");
	return !span_is_empty(rest) && span_find(word, '.');
}
