#include "live/expiry.h"

/* A scan reads about 500,000 rules a millisecond, so this keeps its share of the time negligible.
 */
#define RULES_PER_MS_OF_INTERVAL 100
#define CLOCK_TOLERANCE_MS 5000

void expiry_schedule_scan(struct live_header *header, const live_edit_vec *edits)
{
	vec_for_each(edit, edits)
		header->next_scan_ms = min(header->next_scan_ms, edit->expires_at);
}

bool expiry_is_scan_due(const struct live_header *header, struct timestamp now)
{
	return header->next_scan_ms <= now.boot_ms;
}

bool expiry_scan(struct live_header *header, const struct live_rules *rules, u64 min_count)
{
	u64 rule_count = 0, expired_count = 0, next_expiry = NO_EXPIRY;

	for (size_t i = 0; i < rules->set_count; i++) {
		rule_count += rules->sets[i].expiry_times.count;
		vec_for_each(expires_at, &rules->sets[i].expiry_times) {
			if (*expires_at <= rules->now_ms)
				expired_count++;
			else
				next_expiry = min(next_expiry, *expires_at);
		}
	}
	header->next_scan_ms =
		max(next_expiry, rules->now_ms + rule_count / RULES_PER_MS_OF_INTERVAL);
	return expired_count >= min_count && 4 * expired_count >= rule_count;
}

bool expiry_has_clock_advanced(const struct live_header *header, struct timestamp now)
{
	return header->next_scan_ms != NO_EXPIRY &&
	       timestamp_get_boot_epoch_ms(now) > header->boot_epoch_ms + CLOCK_TOLERANCE_MS;
}
