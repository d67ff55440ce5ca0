/* The Bloom filters that spread a key over the entire bit array: `classic` and `kernel`. */
#include <math.h>

#include "shared/filter_classic.h"
#include "table/filter_kind.h"

#define KERNEL_MAX_HASHES 15
#define KERNEL_MAX_BITS (1ULL << 31)

static void predict_stats(const struct filter *filter, struct filter_stats *stats)
{
	stats->bits = filter->cells;
	stats->fill = -expm1(-(double)stats->keys * filter->hashes / filter->cells);
	stats->rate = pow(stats->fill, filter->hashes);
}

static void classic_plan(struct filter *filter, double rate, struct filter_stats *stats)
{
	double bits = ceil(-(double)stats->keys * log(rate) / (M_LN2 * M_LN2));
	double hashes = round(bits / stats->keys * M_LN2);

	filter->cells = max(bits, CACHE_LINE_BITS);
	filter->hashes = min(max(hashes, 1), CLASSIC_MAX_HASHES);
	predict_stats(filter, stats);

	/* The formula assumes a real-valued k. If rounding k raises the rate, solve for m again. */
	if (stats->rate > rate * 1.005) {
		filter->cells = ceil(-(double)stats->keys * filter->hashes /
				     log1p(-pow(rate, 1.0 / filter->hashes)));
		predict_stats(filter, stats);
	}
}

static int classic_fill(const struct filter *filter, u64 *words, u64 *hashes,
			struct filter_stats *stats)
{
	u64 set_bits = 0;

	for (u64 key = 0; key < stats->keys; key++) {
		for (u32 i = 0; i < filter->hashes; i++) {
			u64 bit = classic_get_bit_index(filter, hashes[key], i);

			words[bit / 64] |= 1ULL << bit % 64;
		}
	}
	for (u64 i = 0; i < div_round_up(filter->cells, 64); i++)
		set_bits += __builtin_popcountll(words[i]);
	stats->fill = (double)set_bits / filter->cells;
	stats->rate = pow(stats->fill, filter->hashes);
	return 0;
}

/* With this tolerance, all but very small filters keep exactly the textbook m and k. */
const struct filter_ops classic_filter_ops = { classic_plan, classic_fill, 0.08 };

/* The size must be a power of two, so the bits gained by rounding up are used to lower k. */
static void kernel_plan(struct filter *filter, double rate, struct filter_stats *stats)
{
	for (filter->cells = CACHE_LINE_BITS; filter->cells <= KERNEL_MAX_BITS;
	     filter->cells *= 2) {
		for (filter->hashes = 1; filter->hashes <= KERNEL_MAX_HASHES; filter->hashes++) {
			/* The bits cannot be read back, so allow for variance in the fill. */
			double safety_factor = 1 + filter->hashes * 1.5 / sqrt(filter->cells);

			predict_stats(filter, stats);
			if (stats->rate * safety_factor <= rate)
				return;
		}
	}
	stats->rate = 1;
}

/* Only predicts `stats`: kernel/bloom_map.h populates the map. */
static int kernel_fill(const struct filter *filter, u64 *, u64 *, struct filter_stats *stats)
{
	predict_stats(filter, stats);
	return 0;
}

const struct filter_ops kernel_filter_ops = { kernel_plan, kernel_fill, 0 };
