#include "cli/keys.h"

#include <stdio.h>

#include "list/key.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_KEY_LINE 4096

/* Removes what surrounds a key in a saved file: a byte-order mark, spaces and a comment. */
static struct span trim_key_line(const char *line)
{
	struct span key = { line, line + strcspn(line, "#;\n") };

	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		key.start += strlen(BYTE_ORDER_MARK);
	return span_trim(key);
}

static int visit_input_keys(key_visitor *visit, void *context)
{
	char line[MAX_KEY_LINE];
	struct key key;

	for (size_t number = 1; fgets_unlocked(line, sizeof(line), stdin); number++) {
		const char *carriage_return = strchr(line, '\r');
		struct span text = trim_key_line(line);

		if (carriage_return && carriage_return[strspn(carriage_return, "\r\n \t")])
			return fail(-EINVAL,
				    "standard input:%zu: a line ends with CR alone; save the keys "
				    "with LF or CRLF line endings",
				    number);
		/* fgets() hides a NUL byte, which then looks like a line without an end. */
		if (!strchr(line, '\n') && !feof_unlocked(stdin))
			return fail(-EINVAL,
				    "standard input:%zu: the line is too long or not UTF-8 text; "
				    "expected one key for each line",
				    number);
		if (text.start == text.end)
			continue;
		if (key_parse(text.start, text.end - text.start, &key))
			return fail(-EINVAL, "standard input:%zu: %s", number, error_get_text());
		TRY(visit(context, &key));
	}
	return ferror(stdin) ? fail(-errno, "cannot read standard input: %m") : 0;
}

int visit_key_operands(const struct invocation *invocation, key_visitor *visit, void *context)
{
	struct key key;

	for (size_t i = 0; i < invocation->operand_count; i++) {
		const char *operand = invocation->operands[i];

		if (streq(operand, "-")) {
			TRY(visit_input_keys(visit, context));
			continue;
		}
		if (!access(operand, F_OK))
			report_notice(
				"%s is taken as a key; for the keys in that file, use `- < %s`",
				operand, operand);
		TRY(key_parse(operand, strlen(operand), &key));
		TRY(visit(context, &key));
	}
	return 0;
}
