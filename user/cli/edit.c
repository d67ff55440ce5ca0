/* add, allow and del, which differ only in their action. */
#include <ctype.h>

#include "cli/keys.h"
#include "instance/live_edit.h"
#include "util/number.h"

/* Far more than the table takes, and so a bound on the cost of endless input. */
#define MAX_BATCH_BYTES 500000000

/* The vector is the first member, so vec_free() releases it. */
struct batch {
	byte_vec records;
	enum live_action action;
	u64 ttl_ms;
	struct annotation annotation;
};

static int append_key(void *context, const struct key *key)
{
	struct batch *batch = context;
	size_t offset = batch->records.count;

	if (batch->records.count > MAX_BATCH_BYTES)
		return fail(-E2BIG, "too many keys for live entries; put them in a list");
	TRY(record_append(&batch->records, batch->action, key, batch->ttl_ms, nullptr));
	return record_annotate(&batch->records, offset, &batch->annotation);
}

/* Copies `text`, the value of `option`, to `copy`, which holds `max_size` bytes and a terminator.
 */
static int parse_text(const char *option, const char *text, char *copy, size_t max_size)
{
	size_t size = 0;

	while (text[size] && !iscntrl((unsigned char)text[size]))
		size++;
	if (!size || size > max_size || text[size])
		return fail(
			-EINVAL,
			"invalid value \"%.300s\" for %s: expected 1 to %zu bytes without control "
			"characters",
			text, option, max_size);
	memcpy(copy, text, size + 1);
	return 0;
}

static int parse_ttl(const char *text, u64 *ttl_ms)
{
	u64 seconds;

	if (parse_duration(text, &seconds) || !seconds || seconds * 1000 > MAX_TTL_MS)
		return fail(-EINVAL,
			    "invalid duration \"%s\" for --ttl: expected 1s to %dd, such as 30s, "
			    "10m or 1h30m",
			    text, MAX_TTL_DAYS);
	*ttl_ms = seconds * 1000;
	return 0;
}

/* All keys are read first, so that a slow pipe holds no lock and a bad key changes nothing. */
static int edit_entries(const struct invocation *invocation, enum live_action action)
{
	autovec struct batch batch = { .action = action };

	if (invocation->ttl)
		TRY(parse_ttl(invocation->ttl, &batch.ttl_ms));
	if (invocation->owner)
		TRY(parse_text("--owner", invocation->owner, batch.annotation.owner,
			       MAX_OWNER_SIZE));
	/* A script may pass a comment that happens to be empty. */
	if (invocation->comment && *invocation->comment)
		TRY(parse_text("--comment", invocation->comment, batch.annotation.comment,
			       MAX_COMMENT_SIZE));
	TRY(visit_key_operands(invocation, append_key, &batch));
	return instance_edit_live_entries(invocation->name, &batch.records, invocation->load.force);
}

int add_command(struct invocation *invocation)
{
	return edit_entries(invocation, LIVE_BAN);
}

int allow_command(struct invocation *invocation)
{
	return edit_entries(invocation, LIVE_ALLOW);
}

int del_command(struct invocation *invocation)
{
	return edit_entries(invocation, invocation->keep_allow ? LIVE_UNBAN : LIVE_DELETE);
}
