#include <ctype.h>

#include "cli/cli.h"
#include "cli/output.h"
#include "table/filter.h"
#include "table/hosts.h"

struct plan {
	u64 entries;
	double rate;
	struct filter_stats kinds[FILTER_KINDS]; /* with 0 bits if the kind would be too large */
	u64 exact_bytes;
};

static u64 get_byte_count(const struct filter_stats *stats)
{
	return div_round_up(stats->bits, 8);
}

static int parse_entries(const char *text, u64 *entries)
{
	char *end;
	double count = strtod(text, &end);

	if (*end == 'k' || *end == 'M')
		count *= *end++ == 'k' ? 1e3 : 1e6;
	if (!isdigit((u8)*text) || *end || count < 1 || count > UINT32_MAX || count != (u64)count)
		return fail(-EINVAL,
			    "invalid value \"%s\" for --entries: expected an integer from 1 to %u, "
			    "such as 50000 or 2M",
			    text, UINT32_MAX);
	*entries = count;
	return 0;
}

static int compute_plan(struct plan *plan)
{
	struct filter_stats stats;
	struct filter filter;
	bool is_possible = false;
	int err =
		filter_plan(FILTER_BLOCKED, plan->entries, EXACT_MODE_FILTER_FPR, &filter, &stats);

	if (err)
		return fail(err, "--entries %llu exceeds the capacity of a filter", plan->entries);
	plan->exact_bytes = get_byte_count(&stats) + get_exact_ipv4_size(plan->entries);

	for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
		err = filter_plan(kind, plan->entries, plan->rate, &filter, &stats);
		if (!err) {
			plan->kinds[kind] = stats;
			is_possible = true;
		}
	}
	return is_possible ? 0 : err;
}

static json_t *kind_to_json(const struct filter_stats *stats)
{
	if (!stats->bits)
		return json_null();
	return json_pack("{sI sI sf si sf}", "bytes", (json_int_t)get_byte_count(stats), "bits",
			 (json_int_t)stats->bits, "bits_per_key", (double)stats->bits / stats->keys,
			 "hashes", stats->hashes, "rate", stats->rate);
}

static json_t *plan_to_json(const struct plan *plan)
{
	json_t *kinds = json_object();

	for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
		json_object_set_new(kinds, filter_kind_names[kind],
				    kind_to_json(&plan->kinds[kind]));
	return json_pack("{sI sf so s{sI sf}}", "entries", (json_int_t)plan->entries, "fpr",
			 plan->rate, "kinds", kinds, "exact", "bytes",
			 (json_int_t)plan->exact_bytes, "bits_per_key",
			 8.0 * plan->exact_bytes / plan->entries);
}

static void print_plan(const struct plan *plan)
{
	printf("%-9s %10s %13s %11s %7s  %s\n", "filter", "size", "bits", "bits a key", "hashes",
	       "false positives");
	for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
		const struct filter_stats *stats = &plan->kinds[kind];

		if (stats->bits)
			printf("%-9s %10s %13llu %11.2f %7u  %.5g%%\n", filter_kind_names[kind],
			       size_to_text(get_byte_count(stats)), stats->bits,
			       (double)stats->bits / plan->entries, stats->hashes,
			       stats->rate * 100);
		else
			printf("%-9s %10s\n", filter_kind_names[kind], "too large");
	}
	printf("%-9s %10s %13llu %11.2f %7s  %s\n", "exact", size_to_text(plan->exact_bytes),
	       plan->exact_bytes * 8, 8.0 * plan->exact_bytes / plan->entries, "-",
	       "none (without --fpr; size for IPv4 addresses)");
}

int plan_command(struct invocation *invocation)
{
	struct plan plan = { .rate = invocation->load.fpr };

	if (!invocation->entries || !plan.rate)
		return fail(-EINVAL, "plan needs --entries and --fpr, as in: "
				     "bloomwall plan --entries 1000000 --fpr 0.01");
	TRY(parse_entries(invocation->entries, &plan.entries));
	TRY(compute_plan(&plan));
	if (invocation->json)
		return print_json(plan_to_json(&plan));
	print_plan(&plan);
	return 0;
}
