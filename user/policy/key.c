#include "policy/key.h"

#include <arpa/inet.h>
#include <stdio.h>

u32 range_get_first_prefix_length(enum family family, struct range range)
{
	unsigned __int128 first = range.first, size = range.last - range.first + 1;
	u32 alignment_bits = __builtin_ctzg(first, 128);
	u32 size_bits = size ? 127 - __builtin_clzg(size) : 128;

	return get_family_bits(family) - min(alignment_bits, size_bits);
}

bool range_is_prefix(enum family family, struct range range)
{
	u32 length = range_get_first_prefix_length(family, range);

	return range_from_prefix(family, range.first, length).last == range.last;
}

bool is_valid_name(const char *text, size_t length, u32 scope)
{
	size_t label_length = 0;

	if (length > MAX_NAME_TEXT || scope < SCOPE_SELF || scope > SCOPE_SUBTREE)
		return false;
	for (size_t i = 0; i < length; i++) {
		char c = text[i];

		if (c <= ' ' || c > '~' || (c >= 'A' && c <= 'Z') || (c == '.' && !label_length))
			return false;
		label_length = c == '.' ? 0 : label_length + 1;
		if (label_length > MAX_LABEL_LENGTH)
			return false;
	}
	return label_length;
}

u128 address_from_bytes(enum family family, const void *bytes)
{
	u128 number = 0;

	for (u32 i = 0; i < get_family_bits(family) / 8; i++)
		number = number << 8 | ((const u8 *)bytes)[i];
	return number;
}

/* Returns the end of the text. */
static char *write_address(char *text, enum family family, u128 number)
{
	struct address address = address_from_number(family, number);
	u64 bytes[2] = { htobe64(address.high), htobe64(address.low) };

	inet_ntop(family == IPV4 ? AF_INET : AF_INET6, bytes, text, INET6_ADDRSTRLEN);
	return strchr(text, '\0');
}

const char *range_format(struct key_text_buffer *buffer, enum family family, struct range range)
{
	char *end = write_address(buffer->text, family, range.first);

	if (range_is_single_address(range))
		return buffer->text;
	if (range_is_prefix(family, range))
		snprintf(end, sizeof("/128"), "/%u",
			 (u8)range_get_first_prefix_length(family, range));
	else
		write_address(stpcpy(end, "-"), family, range.last);
	return buffer->text;
}

const char *key_format(struct key_text_buffer *buffer, const struct key *key)
{
	if (key->kind != KEY_NAME)
		return range_format(buffer, (enum family)key->kind, key->range);
	stpcpy(stpcpy(buffer->text, key->scope & SCOPE_SUBDOMAINS ? "*." : ""), key->name);
	return buffer->text;
}
