// SPDX-License-Identifier: MIT
/* The Asimov compiler, from text to C. Whatever the spec holds, the C is printable ASCII. */
#include <stdlib.h>

#include "asimov/compiler/compile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static ssize_t check_output(void *is_c, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		unsigned char byte = text[i];

		if ((byte < ' ' && byte != '\n' && byte != '\t') || (is_c && byte > '~'))
			abort();
	}
	return (ssize_t)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const cookie_io_functions_t checker = { .write = check_output };
	struct compilation job = { .path = "fuzz.asimov",
				   .text = size ? (const char *)data : "",
				   .length = size,
				   .errors = fopencookie(NULL, "w", checker) };
	FILE *out = fopencookie(&job, "w", checker);

	/* An import would read this machine's files. */
	if (!memmem(job.text, size, "import", strlen("import")))
		for_each(checked, compile(&job))
			emit(checked, true, out);
	fclose(out);
	fclose(job.errors);
	return 0;
}
