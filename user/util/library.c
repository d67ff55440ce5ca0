#include "util/library.h"

#include <dlfcn.h>

#include "util/error.h"

int library_open(const char *soname, const char *const *names, void **functions, size_t count)
{
	void *library;

	/* Threads may race here. Each stores the same values, and the last one marks completion. */
	if (__atomic_load_n(&functions[count - 1], __ATOMIC_ACQUIRE))
		return 0;
	library = dlopen(soname, RTLD_LAZY);
	if (!library)
		return fail(-ELIBACC, "%s; install the package that provides %s", dlerror(),
			    soname);
	for (size_t i = 0; i < count; i++) {
		void *function = dlsym(library, names[i]);

		if (!function)
			return fail(-ELIBBAD, "%s has no symbol %s; upgrade it", soname, names[i]);
		__atomic_store_n(&functions[i], function, __ATOMIC_RELEASE);
	}
	return 0;
}
