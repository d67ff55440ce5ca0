#include "list/content_check.h"

#include "list/address.h"
#include "list/heading.h"

#define HEAD_BYTES 512
/* Longer text is never classified as a plain-text error page. */
#define MAX_ERROR_PAGE_LINES 6
#define MAX_ERROR_PAGE_BYTES 2048

static bool has_error_phrase(struct span text)
{
	static const char *const phrases[] = {
		"too many requests", "rate limit", "limit exceeded", "quota exceeded",
		"access denied",     "try again",  "403 forbidden",  "your ip",
		"slow down",	     "error 4",	   "error 5",
	};

	for (; !span_is_empty(text); text.start++)
		for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
			if (span_get_length(text) >= strlen(phrases[i]) &&
			    strncasecmp(text.start, phrases[i], strlen(phrases[i])) == 0)
				return true;
	return false;
}

static bool is_table_header(struct span line)
{
	struct span first = span_take_until(&line, ",;\t");

	return !span_is_empty(line) && !span_find(first, ' ') &&
	       is_key_heading(span_unquote(first));
}

/*
 * An error page may quote the client's address on a separate line. Text with two addresses or a
 * table header is a short list, in which an error phrase is the reason for an entry.
 */
static bool is_error_page(struct span text)
{
	u32 address_count = 0;
	bool has_phrase = false;
	struct key key;

	for (u32 line_count = 0; !span_is_empty(text);) {
		struct span line = span_trim(span_take_field(&text, '\n'));
		bool is_header = !line_count && is_table_header(line);
		struct span content = span_take_until(&line, "#;!");

		has_phrase |= has_error_phrase(content);
		line_count += !span_is_empty(content);
		address_count += address_take(&content, &key);
		if (is_header || line_count > MAX_ERROR_PAGE_LINES || address_count > 1)
			return false;
	}
	return has_phrase;
}

const char *content_check_first_chunk(struct span text)
{
	struct span head = { text.start, text.start + min(span_get_length(text), HEAD_BYTES) };
	size_t nul_count = 0;

	for (const char *c = head.start; c < head.end; c++)
		nul_count += !*c;
	if (span_starts_with(head, "\xff\xfe") || span_starts_with(head, "\xfe\xff") ||
	    (nul_count > 1 && nul_count == span_get_length(head) / 2))
		return "the text is in UTF-16; save it as UTF-8";
	if (span_starts_with(head, "\x89"
				   "bwl"))
		return "this is a compressed image; decompress it, or serve it with "
		       "Content-Encoding: gzip";
	if (nul_count)
		return "this is a binary file, not a list; expected text, gzip, xz, zstd, bzip2 or "
		       "zip";
	if (span_get_length(text) < MAX_ERROR_PAGE_BYTES && is_error_page(text))
		return "this is a server's error page, such as \"too many requests\", not a list";
	return nullptr;
}

const char *content_check_markup(struct span line, bool in_header)
{
	bool is_tag = span_strip_prefix(&line, "<") && span_find(line, '>') &&
		      (is_letter(*line.start) || is_one_of(*line.start, "!?/"));

	if (is_tag &&
	    (in_header || span_starts_with(line, "html") || span_starts_with(line, "!doctype")))
		return "this is an HTML or XML page, not a list; check the URL, and use the raw "
		       "file";
	return nullptr;
}
