#include "cli/replay_rows.h"

#include <search.h>

static int compare_rows(const void *first, const void *second)
{
	const struct replay_row *a = first, *b = second;
	int order = strcmp(a->key, b->key) ?: strcmp(a->list, b->list);

	return order ?: (int)a->reason - (int)b->reason;
}

static void free_row(void *pointer)
{
	struct replay_row *row = pointer;

	free(row->key);
	free(row->list);
	free(row);
}

static int insert_row(struct replay_rows *table, const struct replay_row *model)
{
	struct replay_row *row;

	TRY(vec_reserve(&table->rows, 1));
	row = malloc(sizeof(*row));
	if (!row)
		return fail_out_of_memory();
	*row = (struct replay_row){ strdup(model->key), strdup(model->list), model->reason,
				    model->dropped };
	if (row->key && row->list && tsearch(row, &table->tree, compare_rows))
		return vec_push(&table->rows, row);
	free_row(row);
	return fail_out_of_memory();
}

int replay_rows_add(struct replay_rows *table, const char *key, const char *list,
		    enum counter reason, u32 length)
{
	struct replay_row model = { (char *)key, (char *)list, reason, { 1, length } };
	struct replay_row **row = tfind(&model, &table->tree, compare_rows);

	if (!row)
		return insert_row(table, &model);
	(*row)->dropped.packets++;
	(*row)->dropped.bytes += length;
	return 0;
}

static int compare_packet_counts(const void *first, const void *second)
{
	const struct replay_row *a = *(struct replay_row *const *)first,
				*b = *(struct replay_row *const *)second;

	if (a->dropped.packets == b->dropped.packets)
		return compare_rows(a, b);
	return a->dropped.packets > b->dropped.packets ? -1 : 1;
}

void replay_rows_sort(struct replay_rows *table)
{
	if (table->rows.count)
		qsort(table->rows.items, table->rows.count, sizeof(*table->rows.items),
		      compare_packet_counts);
}

void replay_rows_free(struct replay_rows *table)
{
	tdestroy(table->tree, free_row);
	vec_free(&table->rows);
}
