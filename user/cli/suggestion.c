#include "cli/suggestion.h"

#include "util/util.h"

#define MAX_WORD_LENGTH 32
#define MAX_DISTANCE 2

/* The Levenshtein distance. `b` has at most MAX_WORD_LENGTH bytes. */
static size_t get_edit_distance(const char *a, const char *b)
{
	size_t row[MAX_WORD_LENGTH + 1], length = strlen(b);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t substitution = exchange(diagonal, row[j]) + (*a != b[j - 1]);

			row[j] = min(substitution, min(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word), distance;

	if (!length || length > MAX_WORD_LENGTH)
		return;
	distance = strncmp(candidate, suggestion->word, length) ?
			   get_edit_distance(candidate, suggestion->word) :
			   0;
	if (distance <= MAX_DISTANCE && distance < length &&
	    (!suggestion->best || distance < suggestion->best_distance)) {
		suggestion->best = candidate;
		suggestion->best_distance = distance;
	}
}
