#include "list/public_suffix.h"

#include <libpsl.h>

#include "list/span.h"
#include "policy/key.h"
#include "util/error.h"
#include "util/library.h"

#define PSL_FUNCTIONS(X) X(psl_builtin) X(psl_is_public_suffix2)
DEFINE_LIBRARY(libpsl, "libpsl.so.5", PSL_FUNCTIONS)

/* Avoids the lookup for most names: other generic top-level domains have no ICANN suffixes. */
static bool may_have_suffixes(struct span top_level)
{
	return span_get_length(top_level) == 2 || span_starts_with(top_level, "xn--") ||
	       span_equals_any(top_level, WORDS("aero", "arpa", "int", "museum", "pro"));
}

int is_public_suffix(const char *name, size_t length)
{
	const char *last_dot = memrchr(name, '.', length);
	char terminated[MAX_NAME_TEXT + 1];

	/* Older copies of the list lack home.arpa, the domain of home networks (RFC 8375). */
	if (!last_dot || span_equals((struct span){ name, name + length }, "home.arpa"))
		return 1;
	if (!may_have_suffixes((struct span){ last_dot + 1, name + length }))
		return 0;
	TRY(libpsl_open());
	if (!libpsl.psl_builtin())
		return fail(-ELIBBAD, "libpsl.so.5 was built without the Public Suffix List");
	*(char *)mempcpy(terminated, name, length) = '\0';
	return libpsl.psl_is_public_suffix2(libpsl.psl_builtin(), terminated, PSL_TYPE_ICANN);
}
