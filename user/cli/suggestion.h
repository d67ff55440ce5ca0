/* Finds the known word that a mistyped one most likely stands for. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *word; /* as it was typed */
	const char *best; /* nullptr until a candidate is close enough */
	size_t best_distance;
};

/* Makes `candidate` the best if `word` is its prefix or a few edits away, and none was closer. */
void suggestion_consider(struct suggestion *suggestion, const char *candidate);
