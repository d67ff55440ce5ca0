#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static thread_local struct error_text last_error;

void error_set(const char *format, ...)
{
	char text[ERROR_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(last_error.text, text, strlen(text) + 1);
}

const char *error_get_text(void)
{
	return last_error.text;
}

struct error_text error_copy_text(void)
{
	return last_error;
}
