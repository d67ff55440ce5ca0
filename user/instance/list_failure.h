/* A list that a load of the service could not read, and what the load did instead. */
#pragma once

#include "util/file.h"
#include "util/vec.h"

enum failure_effect {
	FAILURE_OMITTED,  /* a blocklist or a local allowlist without previous rules */
	FAILURE_KEPT,	  /* the previous rules take its place */
	FAILURE_DEFERRED, /* an allow feed without previous rules: all lists stay as they were */
	FAILURE_EFFECTS,
};

extern const char *const failure_effect_names[FAILURE_EFFECTS];

struct list_failure {
	char *label;   /* of the file, directory or feed */
	char *message; /* names the list and the cause */
	int error;     /* -errno */
	enum failure_effect effect;
};

typedef VEC(struct list_failure) list_failure_vec;

/* Appends `failure`, with copies of its strings. */
int list_failures_add(list_failure_vec *failures, struct list_failure failure);
void list_failures_free(list_failure_vec *failures);

/* Formats the cause and the effect. The result is valid to the end of the enclosing block. */
#define list_failure_to_text(failure) list_failure_format(&(struct path){}, failure)
const char *list_failure_format(struct path *buffer, const struct list_failure *failure);
