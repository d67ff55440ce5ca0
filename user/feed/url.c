/* Redaction of credentials in URLs, for messages, metrics and images. */
#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

#include "feed/feed.h"

#define DIGITS "0123456789"
#define TOKEN_CHARACTERS DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_+=%"

constexpr size_t MIN_TOKEN_LENGTH = 12;
constexpr size_t MAX_WORD_LENGTH = 24;
constexpr size_t MAX_PART_LENGTH = 500; /* of the host, and of the path */

bool is_feed_url(const char *source)
{
	return !strncasecmp(source, "http://", 7) || !strncasecmp(source, "https://", 8);
}

/* Returns the "host:port" part of the authority, or nullptr if it could be a credential. */
static const char *find_host(const char *authority, const char *end)
{
	const char *at_sign = memrchr(authority, '@', end - authority);
	const char *host = at_sign ? at_sign + 1 : authority;
	const char *bracket = memchr(host, ']', end - host) ?: host;
	const char *colon = memchr(bracket, ':', end - bracket);

	/* The text after a colon may be the start of a password that contains an unescaped '/'. */
	if (host == end || (colon && colon + 1 + strspn(colon + 1, DIGITS) != end) ||
	    (memchr(authority, ':', end - authority) && memchr(end, '@', strcspn(end, "?"))))
		return nullptr;
	return host;
}

static bool is_class_transition(unsigned char previous, unsigned char next)
{
	return (isdigit(previous) && isalpha(next)) || (isalpha(previous) && isdigit(next)) ||
	       (islower(previous) && isupper(next));
}

/* A token has a long alphanumeric run, or many transitions between character classes. */
static bool is_probable_token(const char *text, size_t length)
{
	size_t transition_count = 0, word_length = 1;

	for (size_t i = 1; i < length && word_length < MAX_WORD_LENGTH; i++) {
		transition_count += is_class_transition(text[i - 1], text[i]);
		word_length = isalnum((unsigned char)text[i]) ? word_length + 1 : 0;
	}
	return word_length == MAX_WORD_LENGTH ||
	       (length >= MIN_TOKEN_LENGTH && transition_count >= 3);
}

/* Copies `path` to `output` with tokens and the query masked. Returns true if any was masked. */
static bool redact_path(char *output, const char *path)
{
	const char *end = path + min(strcspn(path, ";?#"), MAX_PART_LENGTH);
	bool redacted = false;

	for (size_t length; path < end; path += length) {
		length = min(strspn(path, TOKEN_CHARACTERS) ?: 1, (size_t)(end - path));
		if (is_probable_token(path, length)) {
			output = stpcpy(output, "***");
			redacted = true;
		} else {
			output = mempcpy(output, path, length);
		}
	}
	if (!*end || *end == '#') {
		*output = '\0';
		return redacted;
	}
	stpcpy(output, "?***");
	return true;
}

const char *feed_format_label(struct path *label, const char *url)
{
	const char *authority = strstr(url, "://") + 3;
	const char *path = authority + strcspn(authority, "/?#");
	const char *host = find_host(authority, path);
	char redacted_path[MAX_PART_LENGTH + sizeof("?***")];
	char hash_suffix[8] = "";

	if (!host)
		return path_format(label, "%.*s***", (int)(authority - url), url);
	/* The hash distinguishes feeds that differ only in the redacted part. */
	if (redact_path(redacted_path, path))
		snprintf(hash_suffix, sizeof(hash_suffix), "#%06x",
			 XXH32(path, strlen(path), 0) >> 8);
	return path_format(label, "%.*s%.*s%s%s", (int)(authority - url), url,
			   (int)min((size_t)(path - host), MAX_PART_LENGTH), host, redacted_path,
			   hash_suffix);
}
