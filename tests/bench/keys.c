/*
 * Writes generated keys to standard output. Key i is a fixed permutation of i. A list is the first
 * COUNT keys, and all later keys are unlisted keys from the same key space.
 *
 *	keys KIND COUNT text PREFIX SUFFIX	the list, one key per line
 *	keys KIND COUNT raw			the list, in wire format
 *	keys KIND COUNT ring SIZE PERCENT	SIZE raw keys, of which PERCENT are listed
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>

#include "util/util.h"

#define NAME_LETTER_COUNT 16

union key {
	u32 ipv4;
	u64 halves[2];
	u8 bytes[16];
};

static u32 permute32(u32 x)
{
	x = (x ^ x >> 16) * 0x85ebca6b;
	x = (x ^ x >> 13) * 0xc2b2ae35;
	return x ^ x >> 16;
}

static u64 permute64(u64 x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static union key generate_ipv4(u64 i)
{
	return (union key){ .ipv4 = permute32(i + 1) };
}

static union key generate_dense(u64 i)
{
	return (union key){ .ipv4 = htonl((11 << 24) + i) };
}

static union key generate_ipv6(u64 i)
{
	return (union key){ .halves = { htobe64(1ULL << 61 | permute64(~i) >> 3), permute64(i) } };
}

static union key generate_subnet(u64 i)
{
	return (union key){ .halves = { htobe64(0x20010db800990000), permute64(i) } };
}

static union key generate_name(u64 i)
{
	u64 bits = permute64(i + 1);
	union key key;

	for (size_t letter = 0; letter < NAME_LETTER_COUNT; letter++, bits >>= 4)
		key.bytes[letter] = 'a' + (bits & 15);
	return key;
}

/* inet_ntop() would take half a minute for the largest list. */
static void print_ipv4(union key key)
{
	for (size_t i = 0; i < sizeof(key.ipv4); i++) {
		if (i)
			putchar_unlocked('.');
		for (u32 divisor = 100; divisor; divisor /= 10)
			if (key.bytes[i] >= divisor || divisor == 1)
				putchar_unlocked('0' + key.bytes[i] / divisor % 10);
	}
}

static void print_ipv6(union key key)
{
	char text[INET6_ADDRSTRLEN];

	fputs_unlocked(inet_ntop(AF_INET6, &key, text, sizeof(text)), stdout);
}

static void print_name(union key key)
{
	printf("%.*s.example", NAME_LETTER_COUNT, key.bytes);
}

static const struct kind {
	const char *name;
	size_t size;
	union key (*generate)(u64 i);
	void (*print)(union key key);
} kinds[] = {
	{ "ipv4", 4, generate_ipv4, print_ipv4 },  { "dense", 4, generate_dense, print_ipv4 },
	{ "ipv6", 16, generate_ipv6, print_ipv6 }, { "subnet", 16, generate_subnet, print_ipv6 },
	{ "name", 16, generate_name, print_name },
};

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (streq(kinds[i].name, name))
			return &kinds[i];
	errx(2, "unknown KIND \"%s\"", name);
}

static void write_raw_key(const struct kind *kind, u64 i)
{
	union key key = kind->generate(i);

	fwrite_unlocked(&key, kind->size, 1, stdout);
}

int main(int argc, char **argv)
{
	const struct kind *kind;
	u64 count;

	if (argc < 4 || argc != (streq(argv[3], "raw") ? 4 : 6))
		errx(2, "usage: keys KIND COUNT text PREFIX SUFFIX | raw | ring SIZE PERCENT");
	kind = find_kind(argv[1]);
	count = strtoull(argv[2], nullptr, 10);
	if (streq(argv[3], "ring")) {
		u64 size = strtoull(argv[4], nullptr, 10), percent = strtoull(argv[5], nullptr, 10);

		for (u64 i = 0; i < size; i++)
			write_raw_key(kind,
				      (u64)random() % 100 < percent ? random() % count : count + i);
	} else if (streq(argv[3], "raw")) {
		for (u64 i = 0; i < count; i++)
			write_raw_key(kind, i);
	} else {
		for (u64 i = 0; i < count; i++) {
			fputs_unlocked(argv[4], stdout);
			kind->print(kind->generate(i));
			puts(argv[5]);
		}
	}
	return fclose(stdout) != 0;
}
