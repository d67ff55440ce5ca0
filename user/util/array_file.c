#include "util/array_file.h"

#define ALIGNMENT 8

struct header {
	u64 magic;
	u64 counts[MAX_FILE_ARRAYS];
};

int array_file_write(int fd, const struct array_layout *layout)
{
	static const char padding[ALIGNMENT];
	struct header header = { .magic = layout->magic };

	for (size_t i = 0; i < MAX_FILE_ARRAYS && layout->arrays[i].vec; i++)
		header.counts[i] = layout->arrays[i].vec->count;
	TRY(write_all(fd, &header, sizeof(header)));
	for (size_t i = 0; i < MAX_FILE_ARRAYS && layout->arrays[i].vec; i++) {
		size_t size = header.counts[i] * layout->arrays[i].item_size;

		TRY(write_all(fd, layout->arrays[i].vec->items, size));
		TRY(write_all(fd, padding, -size % ALIGNMENT));
	}
	return 0;
}

bool array_file_borrow(const struct mapping *file, const struct array_layout *layout)
{
	const struct header *header = file->data;
	size_t offset = sizeof(*header);

	if (file->size < offset || header->magic != layout->magic)
		return false;
	for (size_t i = 0; i < MAX_FILE_ARRAYS && layout->arrays[i].vec; i++) {
		size_t size = round_up(header->counts[i] * layout->arrays[i].item_size, ALIGNMENT);

		if (header->counts[i] > UINT32_MAX || size > file->size - offset)
			return false;
		*layout->arrays[i].vec =
			(byte_vec){ (char *)file->data + offset, header->counts[i], 0 };
		offset += size;
	}
	return offset == file->size;
}
