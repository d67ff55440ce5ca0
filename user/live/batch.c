#include "live/batch.h"

#include "live/table.h"

/* The vector is the first member, so vec_free() releases it. */
struct builder {
	live_edit_vec entries; /* of the current key and action, in order of expiry */
	struct live_batch *batch;
	const struct live_index *index;
	struct key key;
};

/* Appends `entry` of the current key, which has no record if it is a plain one. */
static int append_entry(const struct builder *builder, byte_vec *records, enum live_action action,
			const struct live_edit *entry)
{
	u64 now_ms = builder->index->now.boot_ms;

	if (entry->record)
		return live_edit_append_record(records, entry, now_ms);
	return record_append(records, action, &builder->key, live_edit_get_ttl(entry, now_ms),
			     nullptr);
}

/* Sets builder->entries to the entries with `action` that `request` leaves as they are. */
static int find_remaining_entries(struct builder *builder, const struct live_edit *request,
				  enum live_action action)
{
	live_edit_vec *entries = &builder->entries;
	struct live_batch *batch = builder->batch;
	const struct live_edit *enforced;
	size_t remaining_count = 0;

	TRY(live_index_find_entries(builder->index, &builder->key, action, entries));
	if (!entries->count)
		return 0;
	enforced = &entries->items[entries->count - 1];
	if (uses_shared_slots(&builder->key,
			      enforced->record ? enforced->record->exclusion_count : 0))
		TRY(append_entry(builder, &batch->replaced_records, action, enforced));
	vec_for_each(entry, entries) {
		if (!record_replaces(request->record, entry->record))
			entries->items[remaining_count++] = *entry;
		else if (batch->action == LIVE_BAN && request->expires_at < entry->expires_at)
			TRY(vec_push(&batch->shortened_bans,
				     (struct live_edit){ request->record, entry->expires_at }));
	}
	entries->count = remaining_count;
	return 0;
}

static int append_entries(struct builder *builder, enum live_action action)
{
	vec_for_each(entry, &builder->entries)
		TRY(append_entry(builder, &builder->batch->records, action, entry));
	return 0;
}

static int add_entry(struct builder *builder, const struct live_edit *request)
{
	enum live_action action = builder->batch->action;

	TRY(find_remaining_entries(builder, request, action));
	if (builder->entries.count >= MAX_OWNERS_PER_KEY)
		return fail(-E2BIG, "%s has the maximum of %d owners", key_to_text(&builder->key),
			    MAX_OWNERS_PER_KEY);
	TRY(live_edits_insert_by_expiry(&builder->entries, request));
	return append_entries(builder, action);
}

static int add_removal(struct builder *builder, const struct live_edit *request)
{
	TRY(append_entry(builder, &builder->batch->records, builder->batch->action, request));
	for (enum live_action action = LIVE_BAN; action <= LIVE_ALLOW; action++) {
		if (!action_affects(builder->batch->action, action))
			continue;
		TRY(find_remaining_entries(builder, request, action));
		TRY(append_entries(builder, action));
	}
	return 0;
}

int live_batch_build(struct live_batch *batch, const live_edit_vec *requests,
		     struct live_index *index)
{
	autovec struct builder builder = { .batch = batch, .index = index };

	vec_for_each(edit, requests) {
		/* A TTL starts at the time of the index, as do those of the repeated entries. */
		struct live_edit request =
			live_edit_from_record(edit->record, index->now.boot_ms, 0);

		batch->action = edit->record->action;
		record_get_key(edit->record, &builder.key);
		TRY(is_removal(batch->action) ? add_removal(&builder, &request) :
						add_entry(&builder, &request));
	}
	TRY(live_edits_parse(&batch->edits, batch->records.items, batch->records.count,
			     index->now.boot_ms, 0));
	TRY(live_index_add_pending(index, &batch->edits));
	batch->rules = live_index_get_rules(index);
	return 0;
}

void live_batch_free(struct live_batch *batch)
{
	vec_free(&batch->records);
	vec_free(&batch->edits);
	vec_free(&batch->replaced_records);
	vec_free(&batch->shortened_bans);
}
