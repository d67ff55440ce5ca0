#include "util/text.h"

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

static bool is_printable_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

void print_escaped(FILE *out, const char *text)
{
	locale_t utf8, previous;

	if (is_printable_ascii(text)) {
		fputs(text, out);
		return;
	}
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
	previous = uselocale(utf8);
	for (size_t remaining = strlen(text), length; remaining;
	     text += length, remaining -= length) {
		wchar_t character;

		length = mbrtowc(&character, text, remaining, &(mbstate_t){});
		if (length <= remaining && iswprint(character)) {
			fwrite(text, 1, length, out);
		} else {
			fprintf(out, "\\x%02x", (unsigned char)*text);
			length = 1;
		}
	}
	uselocale(previous);
	if (utf8)
		freelocale(utf8);
}

json_t *json_escaped_string(const char *text)
{
	autofree char *escaped = nullptr;
	size_t size;
	FILE *out = open_memstream(&escaped, &size);

	if (!out)
		return nullptr;
	print_escaped(out, text);
	return fclose(out) ? nullptr : json_string(escaped);
}

const char *format_size(struct text_buffer *buffer, u64 bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB", "PB", "EB" };
	double size = (double)bytes;
	int unit = 0;

	for (; size >= 1000; unit++)
		size /= 1000;
	snprintf(buffer->text, sizeof(buffer->text), "%.*f %s", unit ? 1 : 0, size, units[unit]);
	return buffer->text;
}
