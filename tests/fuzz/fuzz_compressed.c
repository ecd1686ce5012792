// SPDX-License-Identifier: MIT
/* Compresses a small trace, then cuts and changes the result as the input says. */
#include <assert.h>
#include <zlib.h>
#include <zstd.h>

#include "tests/fuzz/trace_check.h"

static const char json[] =
	"{\"traceEvents\": [{\"ph\": \"X\", \"name\": \"a\", \"ts\": 1, \"dur\": 2},"
	"{\"ph\": \"X\", \"name\": \"b\", \"ts\": 4, \"dur\": 2}]}";

static size_t compress_gzip(unsigned char *out, size_t size)
{
	z_stream gzip = {
		.next_in = (unsigned char *)json,
		.avail_in = strlen(json),
		.next_out = out,
		.avail_out = size,
	};

	deflateInit2(&gzip, 1, Z_DEFLATED, MAX_WBITS + 16, 1, Z_DEFAULT_STRATEGY);
	deflate(&gzip, Z_FINISH);
	deflateEnd(&gzip);
	return gzip.total_out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned char file[256] = { 0 };
	struct text result = { 0 };
	size_t length;

	if (!size)
		return 0;
	length = data[0] & 1 ? compress_gzip(file, sizeof(file)) :
			       ZSTD_compress(file, sizeof(file), json, strlen(json), 1);
	for (size_t i = 2; i + 1 < size; i += 2)
		file[data[i]] ^= data[i + 1];
	check_trace(file, size > 1 ? data[1] : length, &result);
	assert(size > 1 || strstr(text_string(&result), "slice 1 b"));
	text_free(&result);
	return 0;
}
