#include "list/address.h"

#include "list/ipv4.h"

#define IPV6_GROUPS 8

static const struct range mapped_ipv4 = { 0xffff00000000, 0xffffffffffff };

/* One more than the value of each hexadecimal digit. */
static const u8 hex_digits[256] = {
	['0'] = 1,  2,	3,  4,	5,  6,	7, 8, 9, 10, //
	['A'] = 11, 12, 13, 14, 15, 16,		     //
	['a'] = 11, 12, 13, 14, 15, 16,
};

INLINE bool take_ipv4(struct span *text, u32 *address)
{
	u32 length = ipv4_scan(text->start, address);

	if (!length || length > span_get_length(*text))
		return false;
	text->start += length;
	return true;
}

INLINE bool take_group(struct span *text, u32 *group)
{
	size_t length = 0, limit = min(span_get_length(*text), 4);

	for (*group = 0; length < limit && hex_digits[(u8)text->start[length]]; length++)
		*group = *group << 4 | (hex_digits[(u8)text->start[length]] - 1);
	text->start += length;
	return length;
}

/* Consumes groups into `number` up to a "::" or the end of the address. Returns their count. */
INLINE u32 take_groups(struct span *text, u128 *number)
{
	struct span rest = *text;
	u32 count = 0, group;

	*number = 0;
	do {
		struct span quad = rest;

		if (!take_group(&rest, &group))
			break;
		if (span_peek(rest) == '.' && take_ipv4(&quad, &group)) {
			*number = *number << 32 | group;
			*text = quad;
			return count + 2;
		}
		*number = *number << 16 | group;
		*text = rest;
	} while (++count < IPV6_GROUPS && span_strip_prefix(&rest, ":"));
	return count;
}

/* inet_pton() needs a NUL-terminated copy, and is several times slower. */
INLINE bool take_ipv6(struct span *text, u128 *address)
{
	struct span rest = *text;
	u32 count = take_groups(&rest, address);

	if (count != IPV6_GROUPS) {
		u128 tail;

		if (span_find((struct span){ text->start, rest.start }, '.') ||
		    !span_strip_prefix(&rest, "::") ||
		    count + take_groups(&rest, &tail) >= IPV6_GROUPS)
			return false;
		*address = (count ? *address << 16 * (IPV6_GROUPS - count) : 0) | tail;
	}
	*text = rest;
	return true;
}

bool address_take(struct span *text, struct key *key)
{
	bool bracketed = span_peek(*text) == '[';
	struct span rest = { text->start + bracketed, text->end };
	u128 address;
	u32 ipv4;

	if (take_ipv4(&rest, &ipv4)) {
		key->kind = KEY_IPV4;
		address = ipv4;
	} else if (take_ipv6(&rest, &address)) {
		key->kind = KEY_IPV6;
	} else {
		return false;
	}
	/* 192.0.2.1.example.com is a name. */
	if ((bracketed && !span_strip_prefix(&rest, "]")) || is_one_of(span_peek(rest), "._") ||
	    is_letter(span_peek(rest)) || is_digit(span_peek(rest)))
		return false;
	key->range = (struct range){ address, address };
	text->start = rest.start;
	return true;
}

static const char *take_prefix(struct span *text, struct key *key)
{
	enum family family = (enum family)key->kind;
	u32 length, mask;

	if (family == IPV4 && span_get_length(*text) >= strlen("0.0.0.0") &&
	    take_ipv4(text, &mask)) {
		if (~mask & (~mask + 1))
			return "the netmask is not contiguous";
		length = __builtin_popcount(mask);
	} else if (!span_take_number(text, &length) || length > get_family_bits(family)) {
		return family == IPV4 ? "the prefix length must be 0 to 32" :
					"the prefix length must be 0 to 128";
	}
	key->range = range_from_prefix(family, key->range.first, length);
	return nullptr;
}

/* Word processors turn the hyphen into an en or em dash, in UTF-8 or in Windows-1252. */
static bool skip_dash(struct span *text)
{
	return span_strip_prefix(text, "-") || span_strip_prefix(text, "\u2013") ||
	       span_strip_prefix(text, "\u2014") || span_strip_prefix(text, "\x96");
}

static const char *take_range_end(struct span *text, struct key *key)
{
	struct span rest = *text;
	struct key last;

	span_skip_spaces(&rest);
	if (!skip_dash(&rest))
		return nullptr;
	span_skip_spaces(&rest);
	if (!address_take(&rest, &last))
		return looks_like_address(span_take_until(&rest, " \t,;#")) ?
			       "the end of the range is not a valid address" :
			       nullptr;
	if (last.kind != key->kind)
		return "the range mixes IPv4 and IPv6";
	if (last.range.first < key->range.first)
		return "the range ends before it starts";
	key->range.last = last.range.first;
	text->start = rest.start;
	return nullptr;
}

static const char *take_port(struct span *text)
{
	u32 port;

	return span_take_number(text, &port) && port <= UINT16_MAX ? nullptr :
								     "the port must be 0 to 65535";
}

/* Bogon lists contain all of ::ffff:0:0/96, which must not block every IPv4 address. */
static void unmap_ipv4(struct key *key)
{
	if (key->kind != KEY_IPV6 || !range_contains(mapped_ipv4, key->range) ||
	    range_contains(key->range, mapped_ipv4))
		return;
	key->kind = KEY_IPV4;
	key->range = (struct range){ (u32)key->range.first, (u32)key->range.last };
}

const char *address_take_suffix(struct span *text, struct key *key)
{
	const char *error;

	if (span_strip_prefix(text, "/"))
		error = take_prefix(text, key);
	else if ((key->kind == KEY_IPV4 || text->start[-1] == ']') && span_strip_prefix(text, ":"))
		error = take_port(text);
	else
		error = take_range_end(text, key);
	unmap_ipv4(key);
	return error;
}

bool is_sinkhole_address(struct span text)
{
	struct key key;

	if (span_equals(text, "0.0.0.0") || span_equals(text, "127.0.0.1") ||
	    span_equals(text, "0"))
		return true;
	return address_take(&text, &key) && span_is_empty(text) && key.kind == KEY_IPV6 &&
	       key.range.first <= 1;
}

bool looks_like_address(struct span word)
{
	size_t dot_count = 0, colon_count = 0, letter_count = 0;

	word = span_take_field(&word, '/');
	for (const char *c = word.start; c < word.end; c++) {
		if (!hex_digits[(u8)*c] && !is_one_of(*c, ".:*-[]"))
			return false;
		dot_count += *c == '.';
		colon_count += *c == ':';
		letter_count += is_letter(*c);
	}
	return colon_count > 2 || span_contains(word, "::") ||
	       (dot_count && !letter_count && is_digit(span_peek(word)));
}
