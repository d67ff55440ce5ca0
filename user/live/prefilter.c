#include "live/prefilter.h"

/* With this many subnets the prefilter would exclude almost nothing. */
#define MAX_SUBNETS (LIVE_PREFILTER_WORDS * 128ULL)

void live_prefilter_add(volatile struct live_prefilter *prefilter, const live_edit_vec *edits)
{
	u64 remaining[FAMILIES] = { MAX_SUBNETS, MAX_SUBNETS };
	struct key key;

	vec_for_each(edit, edits) {
		enum family family = edit->record->kind;
		u64 first, extra_count;

		if (edit->record->kind == KEY_NAME || is_removal(edit->record->action))
			continue;
		record_get_key(edit->record, &key);
		first = live_prefilter_get_subnet(family,
						  address_from_number(family, key.range.first));
		extra_count = live_prefilter_get_subnet(
				      family, address_from_number(family, key.range.last)) -
			      first;
		remaining[family] =
			extra_count < remaining[family] ? remaining[family] - extra_count - 1 : 0;
		for (u64 i = 0; remaining[family] && i <= extra_count; i++) {
			struct live_prefilter_position position =
				live_prefilter_get_position(first + i);

			prefilter->excluded[family][position.word] &= ~position.bits;
		}
	}
	for (enum family family = 0; family < FAMILIES; family++)
		for (u32 i = 0; !remaining[family] && i < LIVE_PREFILTER_WORDS; i++)
			prefilter->excluded[family][i] = 0;
}

void live_prefilter_rebuild(volatile struct live_prefilter *prefilter, const live_edit_vec *entries)
{
	struct live_prefilter rebuilt;

	memset(&rebuilt, 0xff, sizeof(rebuilt));
	live_prefilter_add(&rebuilt, entries);
	for (enum family family = 0; family < FAMILIES; family++)
		for (u32 i = 0; i < LIVE_PREFILTER_WORDS; i++)
			prefilter->excluded[family][i] = rebuilt.excluded[family][i];
}
