#include "live/edits.h"

#include "util/sort.h"

/* The result of the edits of one key, for LIVE_BAN or for LIVE_ALLOW. */
struct key_state {
	live_edit_vec entries; /* the active ones, in order of expiry; first, for vec_free() */
	enum live_action action;
	struct live_edit last_edit; /* its record is nullptr if no edit affects `action` */
};

struct rule_set_build {
	struct live_rule_set *set;
	struct live_details *details;
	bool supersedes;
};

struct live_edit live_edit_from_record(const struct live_record *record, u64 now_ms, u64 age_ms)
{
	u64 ttl_ms = record_get_ttl(record);

	if (!ttl_ms)
		return (struct live_edit){ record, NO_EXPIRY };
	return (struct live_edit){ record, ttl_ms > age_ms ? now_ms + ttl_ms - age_ms : 0 };
}

u64 live_edit_get_ttl(const struct live_edit *edit, u64 now_ms)
{
	return edit->expires_at == NO_EXPIRY ? 0 : edit->expires_at - now_ms;
}

int live_edit_append_record(byte_vec *records, const struct live_edit *edit, u64 now_ms)
{
	size_t offset = records->count;

	TRY(vec_append(records, (const char *)edit->record, record_get_size(edit->record)));
	record_set_ttl((struct live_record *)(records->items + offset),
		       live_edit_get_ttl(edit, now_ms));
	return 0;
}

bool live_edit_is_enforced(const live_edit_vec *edits, const struct live_edit *edit)
{
	return edit + 1 == edits->items + edits->count ||
	       edit[1].record->action != edit->record->action ||
	       record_compare_keys(edit[1].record, edit->record);
}

int live_edits_insert_by_expiry(live_edit_vec *edits, const struct live_edit *edit)
{
	size_t index = edits->count;

	TRY(vec_push(edits, *edit));
	for (; index && edits->items[index - 1].expires_at > edit->expires_at; index--)
		edits->items[index] = edits->items[index - 1];
	edits->items[index] = *edit;
	return 0;
}

int live_edits_parse(live_edit_vec *edits, const void *records, size_t size, u64 now_ms, u64 age_ms)
{
	for (size_t offset = 0; offset < size;) {
		const struct live_record *record = (const void *)((const u8 *)records + offset);

		if (!record_is_valid(record, size - offset))
			return -EBADMSG;
		TRY(vec_push(edits, live_edit_from_record(record, now_ms, age_ms)));
		offset += record_get_size(record);
	}
	return 0;
}

/* Returns the first 32 bits of the order of record_compare_keys(). */
static u32 get_sort_prefix(const struct live_record *record)
{
	u32 prefix = 0;

	for (u32 i = 0; i < sizeof(prefix); i++)
		prefix = prefix << 8 | (i < record->key_size ? record->bytes[i] : 0);
	return (u32)record->kind << 30 | prefix >> 2;
}

static int compare_order_items(const void *first, const void *second, void *context)
{
	const struct live_edit *edits = context;
	u32 a = *(const u64 *)first, b = *(const u64 *)second;

	return record_compare_keys(edits[a].record, edits[b].record) ?: (a > b) - (a < b);
}

/* Sets the lower halves of `order` to the indexes of `edits`, sorted by key and then by index. */
static int sort_edits(const live_edit_vec *edits, u64_vec *order)
{
	TRY(vec_reserve(order, edits->count));
	for (; order->count < edits->count; order->count++)
		order->items[order->count] = (u64)get_sort_prefix(edits->items[order->count].record)
						     << 32 |
					     order->count;
	TRY(sort_by_upper_half(order->items, order->count));
	for (size_t start = 0, end = 0; start < order->count; start = end) {
		while (end < order->count && order->items[end] >> 32 == order->items[start] >> 32)
			end++;
		if (end - start > 1)
			qsort_r(order->items + start, end - start, sizeof(*order->items),
				compare_order_items, edits->items);
	}
	return 0;
}

static int apply_edit(struct key_state *state, const struct live_edit *edit, u64 now_ms)
{
	size_t remaining_count = 0;

	if (!action_affects(edit->record->action, state->action))
		return 0;
	state->last_edit = *edit;
	vec_for_each(entry, &state->entries)
		if (!record_replaces(edit->record, entry->record))
			state->entries.items[remaining_count++] = *entry;
	state->entries.count = remaining_count;
	if (is_removal(edit->record->action) || edit->expires_at <= now_ms)
		return 0;
	return live_edits_insert_by_expiry(&state->entries, edit);
}

/* Calls `visit` for each key and action that `edits` affect, in the order of the keys. */
static int visit_key_states(const live_edit_vec *edits, u64 now_ms,
			    int (*visit)(void *context, const struct key_state *state),
			    void *context)
{
	autovec struct key_state state = {};
	autovec u64_vec order = {};

	TRY(sort_edits(edits, &order));
	for (size_t start = 0, end = 0; start < order.count; start = end) {
		const struct live_record *record = edits->items[(u32)order.items[start]].record;

		do
			end++;
		while (end < order.count && order.items[end] >> 32 == order.items[start] >> 32 &&
		       !record_compare_keys(record, edits->items[(u32)order.items[end]].record));
		for (state.action = LIVE_BAN; state.action <= LIVE_ALLOW; state.action++) {
			state.entries.count = 0;
			state.last_edit.record = nullptr;
			for (size_t i = start; i < end; i++)
				TRY(apply_edit(&state, &edits->items[(u32)order.items[i]], now_ms));
			if (state.last_edit.record)
				TRY(visit(context, &state));
		}
	}
	return 0;
}

static int append_entries(void *context, const struct key_state *state)
{
	live_edit_vec *entries = context;

	vec_for_each(entry, &state->entries)
		TRY(vec_push(entries, *entry));
	return 0;
}

int live_edits_replay(live_edit_vec *edits, u64 now_ms)
{
	autovec live_edit_vec entries = {};

	TRY(visit_key_states(edits, now_ms, append_entries, &entries));
	entries = exchange(*edits, entries);
	return 0;
}

/* A single address that is excluded entirely becomes a range rule without segments. */
static int add_range(struct live_rule_set *set, struct rule_set *rules, struct range_rule rule,
		     const struct live_record *record)
{
	enum family family = record->kind;
	struct exclusions exclusions;

	record_get_exclusions(record, &exclusions);
	for (u32 i = 0; i < exclusions.count; i++)
		TRY(rule_set_add_extent(&set->spared, family, rule, exclusions.ranges[i]));
	TRY(vec_push(&rules->ranges[family], rule));
	return rule_set_add_segments(rules, family, rules->ranges[family].count - 1, &exclusions,
				     &rules->range_trees[family].segments);
}

static int add_details(struct live_details *details, origin_t origin, const live_edit_vec *entries)
{
	vec_for_each(entry, entries) {
		const struct live_record *record = entry->record;
		struct live_detail detail = { origin, details->records.count, entry->expires_at };

		if (entries->count == 1 && !record->owner_size && !record->comment_size &&
		    !record->exclusion_count)
			break;
		TRY(vec_push(&details->entries, detail));
		TRY(vec_append(&details->records, (const char *)record, record_get_size(record)));
	}
	return 0;
}

static int add_rule(void *context, const struct key_state *state)
{
	const struct rule_set_build *build = context;
	struct live_rule_set *set = build->set;
	struct rule_set *rules = state->action == LIVE_BAN ? &set->bans : &set->allows;
	origin_t origin = set->expiry_times.count;
	bool is_active = state->entries.count;
	const struct live_edit *edit =
		is_active ? &state->entries.items[state->entries.count - 1] : &state->last_edit;
	struct key key;

	if (!is_active && !build->supersedes)
		return 0;
	record_get_key(edit->record, &key);
	TRY(vec_push(&set->expiry_times, is_active ? edit->expires_at : 0));
	if (build->details)
		TRY(add_details(build->details, origin, &state->entries));
	if (is_active && key.kind != KEY_NAME &&
	    (edit->record->exclusion_count || !range_is_single_address(key.range)))
		return add_range(set, rules, (struct range_rule){ key.range, origin },
				 edit->record);
	return rule_set_add(rules, &key, origin);
}

int live_edits_build_detailed_rule_set(const live_edit_vec *edits, u64 now_ms, bool supersedes,
				       struct live_rule_set *set, struct live_details *details)
{
	TRY(visit_key_states(edits, now_ms, add_rule,
			     &(struct rule_set_build){ set, details, supersedes }));
	TRY(rule_set_sort(&set->bans));
	TRY(rule_set_sort(&set->allows));
	return rule_set_sort(&set->spared);
}

void live_details_free(struct live_details *details)
{
	vec_free(&details->entries);
	vec_free(&details->records);
}
