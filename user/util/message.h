/* Messages for the operator that do not end the operation. The caller's sink prints them. */
#pragma once

#include <stdarg.h>

enum message_kind {
	MESSAGE_NOTICE,
	MESSAGE_PROGRESS, /* the current step of a long operation; the next message replaces it */
	MESSAGE_DEBUG,	  /* a library's log output, with its own line ends */
};

/* Sets the function that receives each message, unescaped. With nullptr they are discarded. */
void messages_set_sink(void (*sink)(enum message_kind kind, const char *text));

[[gnu::format(printf, 2, 0)]] void report_message(enum message_kind kind, const char *format,
						  va_list args);
[[gnu::format(printf, 1, 2)]] void report_notice(const char *format, ...);
[[gnu::format(printf, 1, 2)]] void report_progress(const char *format, ...);

/*
 * Queues messages until messages_resume(), and discards progress. The holder of a lock calls this,
 * since a sink can block on an unread pipe or a stopped terminal. Neither is thread-safe.
 */
void messages_defer(void);
void messages_resume(void);
