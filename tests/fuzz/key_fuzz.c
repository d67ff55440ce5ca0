/* Keys round-trip through key_format(), and single addresses parse as with inet_pton(). */
#include <arpa/inet.h>
#include <assert.h>

#include "list/key.h"

static void check_round_trip(const struct key *key)
{
	struct key_text_buffer buffer;
	const char *text = key_format(&buffer, key);
	struct key reparsed;
	int err = key_parse(text, strlen(text), &reparsed);

	assert(!err && reparsed.kind == key->kind);
	if (key->kind == KEY_NAME)
		assert(streq(reparsed.name, key->name) && reparsed.scope == key->scope);
	else
		assert(reparsed.range.first == key->range.first &&
		       reparsed.range.last == key->range.last);
}

static void check_against_libc(const char *text, const struct key *key)
{
	u8 bytes[16];

	if (inet_pton(AF_INET, text, bytes) == 1) {
		assert(key && key->kind == KEY_IPV4);
		assert(key->range.first == address_from_bytes(IPV4, bytes));
	} else if (inet_pton(AF_INET6, text, bytes) == 1) {
		u128 address = address_from_bytes(IPV6, bytes);

		assert(key &&
		       key->range.first == (address >> 32 == 0xffff ? (u32)address : address));
	} else if (key && strspn(text, "0123456789abcdef:") == strlen(text)) {
		assert(!"key_parse() accepts an IPv6 address that inet_pton() rejects");
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	autofree char *text = strndup((const char *)data, size);
	struct key key;
	int err = key_parse((const char *)data, size, &key);

	if (!err)
		check_round_trip(&key);
	if (strlen(text) == size)
		check_against_libc(text, err ? nullptr : &key);
	return 0;
}
