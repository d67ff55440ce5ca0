#include "policy/interval_tree.h"

#include "util/sort.h"

struct tree_search {
	const struct interval_tree *tree;
	u128 address;
	int (*visit)(void *context, const struct segment *segment);
	void *context;
};

static u32 select_later_end(const struct interval_tree *tree, u32 a, u32 b)
{
	return tree->segments.items[a].range.last < tree->segments.items[b].range.last ? b : a;
}

/* Returns the index of the segment that ends last in the non-empty slice [start, end). */
static u32 index_subtree(struct interval_tree *tree, size_t start, size_t end)
{
	size_t node = (start + end) / 2;
	u32 max_index = node;

	if (start < node)
		max_index = select_later_end(tree, max_index, index_subtree(tree, start, node));
	if (node + 1 < end)
		max_index = select_later_end(tree, max_index, index_subtree(tree, node + 1, end));
	tree->max_indexes.items[node] = max_index;
	return max_index;
}

int interval_tree_build(struct interval_tree *tree)
{
	size_t count = tree->segments.count;

	if (!count)
		return 0;
	TRY(sort_by_wide_key(tree->segments.items, count, sizeof(struct segment)));
	TRY(vec_reserve(&tree->max_indexes, count));
	tree->max_indexes.count = count;
	index_subtree(tree, 0, count);
	return 0;
}

static int search_subtree(const struct tree_search *search, size_t start, size_t end)
{
	const segment_vec *segments = &search->tree->segments;

	while (start < end) {
		size_t node = (start + end) / 2, max_index;

		if (segments->items[node].range.first > search->address) {
			end = node;
			continue;
		}
		max_index = search->tree->max_indexes.items[node];
		if (max_index >= segments->count ||
		    segments->items[max_index].range.last < search->address)
			break;
		TRY(search_subtree(search, start, node));
		if (segments->items[node].range.last >= search->address)
			TRY(search->visit(search->context, &segments->items[node]));
		start = node + 1;
	}
	return 0;
}

int interval_tree_visit(const struct interval_tree *tree, u128 address,
			int (*visit)(void *context, const struct segment *segment), void *context)
{
	return search_subtree(&(struct tree_search){ tree, address, visit, context }, 0,
			      min(tree->segments.count, tree->max_indexes.count));
}

void interval_tree_free(struct interval_tree *tree)
{
	vec_free(&tree->segments);
	vec_free(&tree->max_indexes);
}
