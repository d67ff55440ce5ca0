#include "feed/shrink.h"

#include "util/error.h"

/* How long a large shrink must last, and how long a replaced copy remains the reference. */
constexpr time_t HOLD_SECONDS = 24L * 3600;
/* Small feeds often halve, so a loss below this counts only if it is over nine tenths. */
constexpr u64 MIN_LARGE_LOSS = 100;

static bool is_mostly_names(struct entry_counts counts)
{
	return counts.names > counts.addresses;
}

/* Returns the member of `counts` for the kind of entry that most of `reference` has. */
static u64 get_comparable_count(struct entry_counts reference, struct entry_counts counts)
{
	return is_mostly_names(reference) ? counts.names : counts.addresses;
}

static bool is_large_shrink(struct entry_counts reference, struct entry_counts counts)
{
	u64 before = get_comparable_count(reference, reference);
	u64 after = get_comparable_count(reference, counts);

	return after * 10 < before || (after * 2 < before && before - after >= MIN_LARGE_LOSS);
}

static u64 get_total_count(struct entry_counts counts)
{
	return counts.addresses + counts.names;
}

static bool is_recent(const struct count_sample *sample, time_t now)
{
	return sample->taken_at <= now && sample->taken_at > now - HOLD_SECONDS;
}

/*
 * Only growth beyond the peak counts, or a small growth between the steps of a shrink would hide
 * it. A recent baseline is kept once the feed has outgrown it by a tenth, for growth in steps.
 */
static void record_growth(struct shrink_state *state, struct entry_counts download, time_t now)
{
	u64 peak_count = get_total_count(state->peak.counts);

	if (peak_count && get_total_count(download) > peak_count &&
	    (!is_recent(&state->baseline, now) ||
	     peak_count * 10 <= get_total_count(state->baseline.counts) * 11))
		state->baseline = (struct count_sample){ state->peak.counts, now };
}

int shrink_check(struct shrink_state *state, struct entry_counts copy, struct entry_counts download,
		 time_t now)
{
	struct count_sample *peak = &state->peak, *pending = &state->pending;
	struct entry_counts reference;
	time_t remaining_seconds;

	/* Comparing with the peak detects a shrink in several steps. */
	if (!is_recent(peak, now) || get_total_count(copy) >= get_total_count(peak->counts))
		*peak = (struct count_sample){ copy, now };
	reference = is_large_shrink(copy, download) ? copy : peak->counts;
	if (!is_large_shrink(reference, download)) {
		record_growth(state, download, now);
		*pending = (struct count_sample){};
		return 0;
	}
	/* The feed has reverted a growth. */
	if (is_recent(&state->baseline, now) &&
	    !is_large_shrink(state->baseline.counts, download)) {
		*peak = (struct count_sample){ state->baseline.counts, now };
		*pending = (struct count_sample){};
		return 0;
	}
	/* The time that one shrink has lasted does not count for a much different one. */
	if (!pending->taken_at || pending->taken_at > now ||
	    is_large_shrink(pending->counts, download) ||
	    is_large_shrink(download, pending->counts))
		*pending = (struct count_sample){ download, now };
	remaining_seconds = pending->taken_at + HOLD_SECONDS - now;
	if (remaining_seconds <= 0) {
		*state = (struct shrink_state){};
		return 0;
	}
	return fail(-EAGAIN,
		    "the download shrank from %llu to %llu %s (it is accepted if that lasts "
		    "another %ldh, or with --force, as in `bloomwall reload --force`)",
		    get_comparable_count(reference, reference),
		    get_comparable_count(reference, download),
		    is_mostly_names(reference) ? "names" : "addresses",
		    (remaining_seconds + 3599) / 3600);
}
