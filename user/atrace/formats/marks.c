// SPDX-License-Identifier: MIT
#include "atrace/formats/marks.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

static bool always(void)
{
	return true;
}

static void mark_scalar(const char *bytes, size_t blocks, uint64_t *marks)
{
	for (size_t block = 0; block < blocks; block++) {
		uint64_t word = 0;

		for (int i = 0; i < MARK_BLOCK; i++) {
			signed char byte = *bytes++;

			word |= (uint64_t)((byte < ' ') | (byte == '"') | (byte == '\\')) << i;
		}
		marks[block] = htole64(word);
	}
}

#ifdef __x86_64__
#include <immintrin.h>

static bool has_avx2(void)
{
	return __builtin_cpu_supports("avx2");
}

/* As signed bytes, both controls and those outside ASCII are less than a space. */
__attribute__((target("avx2"))) static void mark_avx2(const char *bytes, size_t blocks,
						      uint64_t *marks)
{
	for (size_t i = 0; i < blocks * MARK_BLOCK; i += sizeof(__m256i)) {
		__m256i text = _mm256_loadu_si256((const __m256i *)(bytes + i));
		uint32_t bits =
			_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(' '), text) |
					     _mm256_cmpeq_epi8(_mm256_set1_epi8('"'), text) |
					     _mm256_cmpeq_epi8(_mm256_set1_epi8('\\'), text));

		memcpy((char *)marks + i / 8, &bits, sizeof(bits));
	}
}

static void mark_sse2(const char *bytes, size_t blocks, uint64_t *marks)
{
	for (size_t i = 0; i < blocks * MARK_BLOCK; i += sizeof(__m128i)) {
		__m128i text = _mm_loadu_si128((const __m128i *)(bytes + i));
		uint16_t bits = _mm_movemask_epi8(_mm_cmpgt_epi8(_mm_set1_epi8(' '), text) |
						  _mm_cmpeq_epi8(_mm_set1_epi8('"'), text) |
						  _mm_cmpeq_epi8(_mm_set1_epi8('\\'), text));

		memcpy((char *)marks + i / 8, &bits, sizeof(bits));
	}
}
#endif

const struct marker markers[] = {
#ifdef __x86_64__
	{ "avx2", has_avx2, mark_avx2 },
	{ "sse2", always, mark_sse2 },
#endif
	{ "scalar", always, mark_scalar },
	{ 0 },
};

const struct marker *marker_choose(void)
{
	const char *wanted = getenv("ATRACE_SIMD");
	const struct marker *marker;

	for (marker = markers; wanted && marker->name; marker++) {
		if (strcmp(marker->name, wanted) == 0 && marker->is_usable())
			return marker;
	}
	for (marker = markers; !marker->is_usable(); marker++)
		;
	return marker;
}
