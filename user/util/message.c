#include "util/message.h"

#include <stdio.h>

#include "util/vec.h"

struct message {
	enum message_kind kind;
	char *text;
};

static void (*message_sink)(enum message_kind kind, const char *text);
static bool is_deferring;
static VEC(struct message) deferred_messages;

void messages_set_sink(void (*sink)(enum message_kind kind, const char *text))
{
	message_sink = sink;
}

void report_message(enum message_kind kind, const char *format, va_list args)
{
	int saved_errno = errno;
	char *text;

	if (!message_sink || (is_deferring && kind == MESSAGE_PROGRESS) ||
	    vasprintf(&text, format, args) < 0)
		return;
	if (!is_deferring)
		message_sink(kind, text);
	if (!is_deferring || vec_push(&deferred_messages, (struct message){ kind, text }))
		free(text);
	errno = saved_errno;
}

void report_notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_message(MESSAGE_NOTICE, format, args);
	va_end(args);
}

void report_progress(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_message(MESSAGE_PROGRESS, format, args);
	va_end(args);
}

void messages_defer(void)
{
	is_deferring = true;
}

void messages_resume(void)
{
	is_deferring = false;
	vec_for_each(message, &deferred_messages) {
		message_sink(message->kind, message->text);
		free(message->text);
	}
	vec_free(&deferred_messages);
}
