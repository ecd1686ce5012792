// SPDX-License-Identifier: MIT
#include "atrace/record/demangle.h"

#include "atrace/model/strings.h"

/* Rust ends each symbol in "::h" and so many hexadecimal digits. */
#define RUST_HASH_DIGITS 16

/* The Itanium C++ ABI's, from libstdc++, which declares it only for C++. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

static void drop_rust_hash(char *name)
{
	char *last = strrchr(name, ':');

	if (last && last > name && last[1] == 'h' && strlen(last + 2) == RUST_HASH_DIGITS &&
	    strspn(last + 2, "0123456789abcdef") == RUST_HASH_DIGITS)
		last[-1] = '\0';
}

char *demangle(const char *symbol)
{
	/* It would also take a C function named "f" for the type float. */
	char *name = starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;

	if (name)
		drop_rust_hash(name);
	name = name ?: strdup(symbol);
	if (!name)
		out_of_memory();
	return name;
}
