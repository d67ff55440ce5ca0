/*
 * Functions return 0 or -errno. The function that knows the cause sets the message with fail(),
 * its callers propagate the code with TRY(), and only cli/ and service/ print.
 */
#pragma once

#include <errno.h>

#include "util/message.h"

#define ERROR_SIZE 1024

/* Sets this thread's error message. error_get_text() may be one of the arguments. */
[[gnu::format(printf, 1, 2)]] void error_set(const char *format, ...);
const char *error_get_text(void);

struct error_text {
	char text[ERROR_SIZE];
};

/* Returns a copy of this thread's message, for use after cleanup code that may overwrite it. */
struct error_text error_copy_text(void);

/* Sets the message and evaluates to `code`, a negative errno. "%m" describes that code. */
#define fail(code, ...)                         \
	({                                      \
		int failure_ = (code);          \
		errno = -failure_;              \
		error_set(__VA_ARGS__);         \
		failure_ < 0 ? failure_ : -EIO; \
	})

#define fail_out_of_memory() fail(-ENOMEM, "out of memory")

/*
 * Propagates errors: returns from the calling function if `expression` is negative, and otherwise
 * evaluates to its value. Resources are released by cleanup attributes.
 */
#define TRY(expression)                                       \
	({                                                    \
		typeof(expression) try_value_ = (expression); \
		if (try_value_ < 0)                           \
			return try_value_;                    \
		try_value_;                                   \
	})
