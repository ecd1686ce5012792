// SPDX-License-Identifier: MIT
#include "tests/fuzz/trace_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char opening[] = "{\"rocprofiler-sdk-tool\":";
	struct text result = { 0 };

	/* Keeps the corpus from drifting to the other reader. */
	if (size < strlen(opening) || memcmp(data, opening, strlen(opening)))
		return 0;
	check_trace(data, size, &result);
	text_free(&result);
	return 0;
}
