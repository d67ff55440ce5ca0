/*
 * Libraries that are loaded on first use. Linking them all adds 5 ms to each start, several times
 * the run time of `add` or `check`.
 *
 *	#define PCAP_FUNCTIONS(X) X(pcap_open_offline) X(pcap_close)
 *	DEFINE_LIBRARY(libpcap, "libpcap.so.0.8", PCAP_FUNCTIONS)
 *
 * After libpcap_open() has returned 0, call libpcap.pcap_close() and the rest.
 */
#pragma once

#include <stddef.h>

/* Loads `soname`, and resolves `count` symbol names into `functions`. Repeated calls are free. */
int library_open(const char *soname, const char *const *names, void **functions, size_t count);

#define LIBRARY_MEMBER(function) typeof(function) *(function);
#define LIBRARY_NAME(function) #function,

#define DEFINE_LIBRARY(library, soname, FUNCTIONS)                              \
	static struct {                                                         \
		FUNCTIONS(LIBRARY_MEMBER)                                       \
	}(library);                                                             \
	static int library##_open(void)                                         \
	{                                                                       \
		static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) }; \
                                                                                \
		return library_open(soname, names, (void **)&(library),         \
				    sizeof(names) / sizeof(*names));            \
	}
