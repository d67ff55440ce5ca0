#include "live/record.h"

#include "util/bytes.h"

static u32 get_range_size(enum family family)
{
	return 2 * get_family_bits(family) / 8;
}

static u8 *write_range(u8 *cursor, enum family family, struct range range)
{
	for (u32 bits = get_family_bits(family); bits; bits -= 8)
		*cursor++ = range.first >> (bits - 8);
	for (u32 bits = get_family_bits(family); bits; bits -= 8)
		*cursor++ = range.last >> (bits - 8);
	return cursor;
}

/* Index 0 is the key, and the exclusions follow. */
static struct range read_range(const struct live_record *record, u32 index)
{
	const u8 *bytes = record->bytes + index * record->key_size;

	return (struct range){ address_from_bytes(record->kind, bytes),
			       address_from_bytes(record->kind, bytes + record->key_size / 2) };
}

u64 record_get_ttl(const struct live_record *record)
{
	const u8 *cursor = record->ttl_ms;
	u64 low = read_le32(&cursor);

	return (u64)read_le16(&cursor) << 32 | low;
}

void record_set_ttl(struct live_record *record, u64 ttl_ms)
{
	u8 *cursor = record->ttl_ms;

	write_le32(&cursor, ttl_ms);
	write_le16(&cursor, ttl_ms >> 32);
}

int record_append(byte_vec *records, enum live_action action, const struct key *key, u64 ttl_ms,
		  const struct exclusions *exclusions)
{
	enum family family = (enum family)key->kind;
	struct live_record header = {
		.action = action,
		.kind = key->kind,
		.key_size = key->kind == KEY_NAME ? key->name_length + 1U : get_range_size(family),
		.exclusion_count = exclusions ? exclusions->count : 0,
	};
	u8 *cursor;

	record_set_ttl(&header, ttl_ms);
	TRY(vec_reserve(records, record_get_size(&header)));
	cursor = mempcpy(records->items + records->count, &header, sizeof(header));
	records->count += record_get_size(&header);
	if (key->kind == KEY_NAME) {
		*(u8 *)mempcpy(cursor, key->name, key->name_length) = key->scope;
		return 0;
	}
	cursor = write_range(cursor, family, key->range);
	for (u32 i = 0; exclusions && i < exclusions->count; i++)
		cursor = write_range(cursor, family, exclusions->ranges[i]);
	return 0;
}

int record_annotate(byte_vec *records, size_t offset, const struct annotation *annotation)
{
	struct live_record *record = (struct live_record *)(records->items + offset);
	size_t owner_size = record->owner_size = strlen(annotation->owner);
	size_t comment_size = record->comment_size = strlen(annotation->comment);

	TRY(vec_append(records, annotation->owner, owner_size));
	return vec_append(records, annotation->comment, comment_size);
}

static const u8 *get_owner(const struct live_record *record)
{
	return record->bytes + record->key_size * (1UL + record->exclusion_count);
}

void record_get_annotation(const struct live_record *record, struct annotation *annotation)
{
	const u8 *owner = get_owner(record);

	*(char *)mempcpy(annotation->owner, owner, record->owner_size) = '\0';
	*(char *)mempcpy(annotation->comment, owner + record->owner_size, record->comment_size) =
		'\0';
}

int record_compare_keys(const struct live_record *a, const struct live_record *b)
{
	if (a->kind != b->kind)
		return a->kind - b->kind;
	/* A scope sorts below any letter, so a shorter name differs before it ends. */
	return memcmp(a->bytes, b->bytes, min(a->key_size, b->key_size));
}

bool record_replaces(const struct live_record *edit, const struct live_record *entry)
{
	if (!edit->owner_size)
		return is_removal(edit->action) || !entry || !entry->owner_size;
	return entry && entry->owner_size == edit->owner_size &&
	       !memcmp(get_owner(edit), get_owner(entry), edit->owner_size);
}

void record_get_key(const struct live_record *record, struct key *key)
{
	key->kind = record->kind;
	if (key->kind != KEY_NAME) {
		key->range = read_range(record, 0);
		return;
	}
	key->name_length = record->key_size - 1;
	key->scope = record->bytes[key->name_length];
	*(char *)mempcpy(key->name, record->bytes, key->name_length) = '\0';
}

void record_get_exclusions(const struct live_record *record, struct exclusions *exclusions)
{
	exclusions->count = record->exclusion_count;
	for (u32 i = 0; i < exclusions->count; i++)
		exclusions->ranges[i] = read_range(record, i + 1);
}

static bool has_valid_ranges(const struct live_record *record)
{
	struct range range;

	if (record->kind >= FAMILIES || record->key_size != get_range_size(record->kind))
		return false;
	range = read_range(record, 0);
	for (u32 i = 1; i <= record->exclusion_count; i++) {
		struct range exclusion = read_range(record, i);

		if (exclusion.first > exclusion.last || !range_contains(range, exclusion) ||
		    (i > 1 && exclusion.first <= read_range(record, i - 1).last))
			return false;
	}
	return range.first <= range.last;
}

bool record_is_valid(const struct live_record *record, size_t available)
{
	if (available < sizeof(*record) || available < record_get_size(record) ||
	    record->action >= LIVE_ACTIONS || record->owner_size > MAX_OWNER_SIZE ||
	    record_get_ttl(record) > MAX_TTL_MS)
		return false;
	if (record->kind != KEY_NAME)
		return has_valid_ranges(record);
	return !record->exclusion_count && record->key_size &&
	       is_valid_name((const char *)record->bytes, record->key_size - 1,
			     record->bytes[record->key_size - 1]);
}

const char *format_ttl(struct text_buffer *buffer, u64 ttl_ms)
{
	static const u32 factors[] = { 86400, 3600, 60, 1 };
	u64 seconds = div_round_up(ttl_ms, 1000);
	char *end = buffer->text;

	for (u32 i = 0; i < ARRAY_SIZE(factors); seconds %= factors[i++])
		if (seconds >= factors[i])
			end += sprintf(end, "%u%c", (u32)(seconds / factors[i]), "dhms"[i]);
	return ttl_ms ? buffer->text : "forever";
}
