#include "instance/list_failure.h"

const char *const failure_effect_names[FAILURE_EFFECTS] = {
	[FAILURE_OMITTED] = "omitted",
	[FAILURE_KEPT] = "kept",
	[FAILURE_DEFERRED] = "deferred",
};

int list_failures_add(list_failure_vec *failures, struct list_failure failure)
{
	autofree char *label = strdup(failure.label), *message = strdup(failure.message);

	if (!label || !message)
		return fail_out_of_memory();
	TRY(vec_reserve(failures, 1));
	failure.label = take_pointer(label);
	failure.message = take_pointer(message);
	failures->items[failures->count++] = failure;
	return 0;
}

void list_failures_free(list_failure_vec *failures)
{
	vec_for_each(failure, failures) {
		free(failure->label);
		free(failure->message);
	}
	vec_free(failures);
}

const char *list_failure_format(struct path *buffer, const struct list_failure *failure)
{
	static const char *const descriptions[FAILURE_EFFECTS] = {
		[FAILURE_OMITTED] = "the list is not enforced",
		[FAILURE_KEPT] = "keeping the previous rules",
		[FAILURE_DEFERRED] = "without this allowlist, no list is loaded or updated",
	};

	return path_format(buffer, "%s (%s)", failure->message, descriptions[failure->effect]);
}
