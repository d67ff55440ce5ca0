#include "list/formats/dnsmasq.h"

#include "list/address.h"
#include "list/fast_path.h"
#include "list/hostname.h"

static void parse_domains(struct parse_context *context, struct span domains,
			  key_recorder *record_name)
{
	const char *first_error = nullptr;

	while (!span_is_empty(domains)) {
		struct span domain = span_take_field(&domains, '/');
		bool is_wildcard = span_strip_prefix(&domain, "*.");
		const char *error;
		struct key key;

		span_strip_prefix(&domain, ".");
		error = hostname_parse(domain, &key);
		key.scope = is_wildcard ? SCOPE_SUBDOMAINS : SCOPE_SUBTREE;
		first_error = first_error ?: error;
		if (error)
			continue;
		record_name(context, &key);
		fast_path_set_name_template(context, domain, &key, record_name);
	}
	if (first_error)
		record_unreadable(context, first_error);
}

bool dnsmasq_parse_line(struct parse_context *context, struct span line)
{
	bool is_address = span_strip_prefix(&line, "address=");
	struct span domains, target;
	const char *slash;

	if (!is_address && !span_strip_prefix(&line, "server=") &&
	    !span_strip_prefix(&line, "local="))
		return false;
	domains = span_take_word(&line);
	slash = span_strip_prefix(&domains, "/") ?
			memrchr(domains.start, '/', span_get_length(domains)) :
			nullptr;
	if (!slash) {
		record_unreadable(context, "the dnsmasq option has no /domain/");
		return true;
	}
	target = (struct span){ slash + 1, domains.end };
	domains.end = slash;
	/* The domain # matches every name, and the empty domain matches names with no dot. */
	if (span_is_empty(domains) || span_equals(domains, "#") ||
	    !(span_is_empty(target) || span_equals(target, "#") ||
	      (is_address && is_sinkhole_address(target))))
		record_skipped(context);
	else if (!is_address && span_equals(target, "#")) /* restores the default upstream */
		parse_domains(context, domains, record_exception);
	else
		parse_domains(context, domains, record_entry);
	return true;
}
