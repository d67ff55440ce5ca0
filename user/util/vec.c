#include "util/vec.h"

int vec_grow(void *vec, size_t item_size, size_t extra)
{
	byte_vec *untyped = vec;
	size_t capacity = max(untyped->count + extra, 2 * untyped->capacity);
	char *items =
		bulk_resize(untyped->capacity ? untyped->items : nullptr, capacity * item_size);

	if (!items)
		return fail_out_of_memory();
	if (!untyped->capacity && untyped->count)
		memcpy(items, untyped->items, untyped->count * item_size);
	untyped->items = items;
	untyped->capacity = capacity;
	return 0;
}

int vec_append_items(void *vec, size_t item_size, const void *source, size_t count)
{
	byte_vec *untyped = vec;

	if (!count)
		return 0;
	if (untyped->count + count > untyped->capacity)
		TRY(vec_grow(vec, item_size, count));
	memcpy(untyped->items + untyped->count * item_size, source, count * item_size);
	untyped->count += count;
	return 0;
}

void vec_free(void *vec)
{
	byte_vec *untyped = vec;

	if (untyped->capacity)
		bulk_free(untyped->items);
	*untyped = (byte_vec){};
}

int strings_add(string_vec *strings, const char *text)
{
	TRY(vec_reserve(strings, 1));
	strings->items[strings->count] = strdup(text);
	if (!strings->items[strings->count])
		return fail_out_of_memory();
	strings->count++;
	return 0;
}

bool strings_contain(const string_vec *strings, const char *text)
{
	vec_for_each(string, strings)
		if (streq(*string, text))
			return true;
	return false;
}

void strings_free(string_vec *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}
