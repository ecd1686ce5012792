// SPDX-License-Identifier: MIT
#include "tests/fuzz/trace_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text result = { 0 };

	check_trace(data, size, &result);
	text_free(&result);
	return 0;
}
