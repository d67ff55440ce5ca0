/* Prints, as tab-separated rows, the false-positive rate of each filter kind over capacity. */
#include <stdio.h>

#include "kernel/bloom_map.h"
#include "shared/filter.h"
#include "table/filter.h"

#define DESIGN_KEY_COUNT 100000
#define DESIGN_RATE 0.01
#define MAX_FACTOR 4
#define PROBE_COUNT 1000000

static int measure_false_positive_rate(enum filter_kind kind, u64 key_count, double *rate)
{
	static u64 hashes[DESIGN_KEY_COUNT * MAX_FACTOR];
	__cleanup(table_builder_free) struct table_builder builder;
	struct tables *tables = &builder.tables;
	autoclose int map_fd = -1;
	struct filter filter;
	u64 false_positive_count = 0;

	table_builder_init(&builder, kind, false);
	for (u64 i = 0; i < key_count; i++)
		hashes[i] = hash_word(&tables->key, i);
	TRY(filter_plan(kind, DESIGN_KEY_COUNT, DESIGN_RATE, &filter,
			&builder.filter_stats[FILTER_IPV4_HOSTS]));
	TRY(filter_fill(&builder, FILTER_IPV4_HOSTS, hashes, key_count, &filter));

	if (kind == FILTER_KERNEL) {
		map_fd = TRY(
			bloom_map_create(&filter, &builder.kernel_filter_keys[FILTER_IPV4_HOSTS]));
		tables->kernel_filter_fds[FILTER_IPV4_HOSTS] = map_fd;
		tables->peek_kernel_filter = bloom_map_may_contain;
	} else {
		tables->cache_lines = builder.extents.items[0].cache_lines;
	}
	for (u64 i = 0; i < PROBE_COUNT; i++)
		false_positive_count +=
			filter_may_contain(tables, &filter, hash_word(&tables->key, key_count + i));
	*rate = (double)false_positive_count / PROBE_COUNT;
	return 0;
}

static int print_row(enum filter_kind kind)
{
	printf("`%s`", filter_kind_names[kind]);
	for (u64 factor = 1; factor <= MAX_FACTOR; factor *= 2) {
		double rate;
		int err = measure_false_positive_rate(kind, DESIGN_KEY_COUNT * factor, &rate);

		if (err == -ENOSPC) {
			printf("\tdoes not fit");
			continue;
		}
		TRY(err);
		printf("\t%.2f%%", rate * 100);
	}
	printf("\n");
	return 0;
}

int main(void)
{
	printf("kind\t%d keys, as designed for %g%%\t2x\t4x\n", DESIGN_KEY_COUNT,
	       DESIGN_RATE * 100);
	for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
		if (print_row(kind)) {
			fprintf(stderr, "overfill: %s\n", error_get_text());
			return 1;
		}
	}
	return 0;
}
