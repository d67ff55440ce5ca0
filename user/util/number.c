#include "util/number.h"

#include "util/error.h"

#define MAX_DIGITS 10

/* Parses digits and an optional letter of `units`. Returns the remaining text, or nullptr. */
static const char *parse_scaled_number(const char *text, const char *units, const u32 *factors,
				       u64 *value)
{
	size_t digits = strspn(text, "0123456789");
	const char *unit = text[digits] ? strchr(units, text[digits]) : nullptr;

	if (!digits || digits > MAX_DIGITS)
		return nullptr;
	*value = strtoull(text, nullptr, 10) * (unit ? factors[unit - units] : 1);
	return text + digits + !!unit;
}

int parse_duration(const char *text, u64 *seconds)
{
	static const u32 factors[] = { 1, 60, 3600, 24 * 3600, 7 * 24 * 3600 };
	const char *rest = text;
	u64 part;

	*seconds = 0;
	do {
		rest = parse_scaled_number(rest, "smhdw", factors, &part);
		if (!rest || (*seconds += part) > UINT32_MAX)
			return fail(-EINVAL,
				    "invalid duration \"%s\": expected 30s, 10m, 1h30m or 7d",
				    text);
	} while (*rest);
	return 0;
}

int parse_size(const char *text, u64 *bytes)
{
	static const u32 factors[] = { 1000, 1000000, 1000000000 };
	const char *rest = parse_scaled_number(text, "kMG", factors, bytes);

	if (!rest || !*bytes || (*rest && !streq(rest, "B")))
		return fail(-EINVAL, "invalid size \"%s\": expected 500k, 100M or 2G", text);
	return 0;
}
