#include "util/memory.h"

#include <sys/mman.h>

#include "util/util.h"

#define HUGE_PAGE_SIZE (2UL << 20)
#define MMAP_THRESHOLD (HUGE_PAGE_SIZE / 4)

struct block {
	size_t size; /* header included */
} __attribute__((aligned(CACHE_LINE_SIZE)));

static struct block *allocate_block(size_t size)
{
	struct block *block;

	if (size < MMAP_THRESHOLD) {
		block = aligned_alloc(CACHE_LINE_SIZE, size);
		return block ? memset(block, 0, size) : nullptr;
	}
	block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (block == MAP_FAILED)
		return nullptr;
	madvise(block, size, MADV_HUGEPAGE);
	return block;
}

static size_t get_block_size(size_t payload)
{
	size_t size = sizeof(struct block) + payload;

	return round_up(size,
			size < MMAP_THRESHOLD - CACHE_LINE_SIZE ? CACHE_LINE_SIZE : HUGE_PAGE_SIZE);
}

void *bulk_alloc(size_t size)
{
	struct block *block = allocate_block(get_block_size(size));

	if (!block)
		return nullptr;
	block->size = get_block_size(size);
	return block + 1;
}

void *bulk_resize(void *memory, size_t size)
{
	struct block *block;
	void *copy;

	if (!memory)
		return bulk_alloc(size);
	block = (struct block *)memory - 1;
	if (get_block_size(size) <= block->size)
		return memory;
	if (block->size >= MMAP_THRESHOLD) {
		block = mremap(block, block->size, get_block_size(size), MREMAP_MAYMOVE);
		if (block == MAP_FAILED)
			return nullptr;
		block->size = get_block_size(size);
		return block + 1;
	}
	copy = bulk_alloc(size);
	if (copy) {
		memcpy(copy, memory, block->size - sizeof(*block));
		free(block);
	}
	return copy;
}

void bulk_free(void *memory)
{
	struct block *block;

	if (!memory)
		return;
	block = (struct block *)memory - 1;
	if (block->size >= MMAP_THRESHOLD)
		munmap(block, block->size);
	else
		free(block);
}
