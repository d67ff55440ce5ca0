#include "policy/list_table.h"

#include "util/bytes.h"

int list_table_encode(const list_vec *lists, byte_vec *rows, byte_vec *labels)
{
	vec_for_each(list, lists) {
		u8 row[LIST_ROW_SIZE], *cursor = row;

		write_le64(&cursor, list->entries);
		write_le64(&cursor, list->skipped);
		write_le64(&cursor, list->unreadable);
		write_le32(&cursor, list->first_origin);
		write_le32(&cursor, list->lines);
		write_le32(&cursor, list->allows);
		write_le32(&cursor, labels->count);
		TRY(vec_append(rows, row, sizeof(row)));
		TRY(vec_append(labels, list->label, strlen(list->label) + 1));
	}
	return 0;
}

int list_table_decode(const byte_vec *rows, const byte_vec *labels, list_vec *lists)
{
	const u8 *cursor = (const u8 *)rows->items;

	for (size_t i = 0; i < rows->count / LIST_ROW_SIZE; i++) {
		struct list_info stored = {}, *list;
		u32 label_offset;

		stored.entries = read_le64(&cursor);
		stored.skipped = read_le64(&cursor);
		stored.unreadable = read_le64(&cursor);
		stored.first_origin = read_le32(&cursor);
		stored.lines = read_le32(&cursor);
		stored.allows = read_le32(&cursor);
		label_offset = read_le32(&cursor);
		if (label_offset >= labels->count || labels->items[labels->count - 1])
			return -EBADMSG;
		TRY(lists_add(lists, labels->items + label_offset, stored.allows, &list));
		if (stored.first_origin != list->first_origin ||
		    stored.lines > UINT32_MAX - stored.first_origin)
			return -EBADMSG;
		stored.label = list->label;
		*list = stored;
	}
	return 0;
}
