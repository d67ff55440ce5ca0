#include "cli/cli.h"
#include "cli/output.h"
#include "instance/view.h"

static const char *const action_names[] = { [LIVE_BAN] = "ban", [LIVE_ALLOW] = "allow" };

static void print_annotation_member(const char *prefix, const char *text)
{
	if (*text) {
		fputs(prefix, stdout);
		print_escaped(stdout, text);
	}
}

static void print_entry(const struct live_edit *entry, u64 now_ms)
{
	struct annotation annotation;
	struct key key;

	record_get_key(entry->record, &key);
	record_get_annotation(entry->record, &annotation);
	printf("%-6s %-14s %s", action_names[entry->record->action],
	       ttl_to_text(live_edit_get_ttl(entry, now_ms)), key_to_text(&key));
	print_annotation_member("  owner=", annotation.owner);
	print_annotation_member("  # ", annotation.comment);
	putchar('\n');
}

static json_t *entry_to_json(const struct live_edit *entry, u64 now_ms)
{
	/* Rounded up, so that no active entry shows 0. */
	u64 seconds = div_round_up(live_edit_get_ttl(entry, now_ms), 1000);
	struct annotation annotation;
	struct key key;

	record_get_key(entry->record, &key);
	record_get_annotation(entry->record, &annotation);
	return json_pack("{ss ss so so* so*}", "key", key_to_text(&key), "action",
			 action_names[entry->record->action], "seconds_left",
			 seconds ? json_integer(seconds) : json_null(), "owner",
			 *annotation.owner ? json_escaped_string(annotation.owner) : nullptr,
			 "comment",
			 *annotation.comment ? json_escaped_string(annotation.comment) : nullptr);
}

/* One entry at a time, since a JSON tree of millions would take gigabytes. */
static int print_entries_json(const live_edit_vec *entries, u64 now_ms)
{
	putchar('[');
	vec_for_each(entry, entries) {
		if (entry > entries->items)
			putchar(',');
		TRY(print_json(entry_to_json(entry, now_ms)));
	}
	puts("]");
	return 0;
}

/* The journal outlasts its instance. */
static int open_journal(const char *name, struct journal *journal)
{
	__cleanup(view_close) struct instance_view view = {};
	int err = view_open(&view, name, 0);

	if (err != -ENOENT)
		return err ? err : view_open_journal(&view, journal);
	if (access(get_journal_path(name), F_OK))
		return err;
	report_notice("there is no filter \"%s\"; these entries return when it is attached", name);
	return journal_open(journal, get_journal_path(name));
}

int bans_command(struct invocation *invocation)
{
	__cleanup(journal_close) struct journal journal = {};
	autovec live_edit_vec entries = {};
	struct timestamp now;

	TRY(open_journal(invocation->name, &journal));
	now = get_timestamp();
	TRY(journal_read_entries(&journal, now, nullptr, &entries));
	journal_report_damage(&journal);
	if (invocation->json)
		return print_entries_json(&entries, now.boot_ms);
	vec_for_each(entry, &entries)
		print_entry(entry, now.boot_ms);
	return 0;
}
