// SPDX-License-Identifier: MIT
#include "atrace/wire/chunk.h"

#include <string.h>

#define CASTAGNOLI_REVERSED 0x82f63b78

static uint32_t crc_by_bits(uint32_t crc, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		crc ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? CASTAGNOLI_REVERSED : 0);
	}
	return crc;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t crc_by_words(uint64_t crc, const uint8_t *bytes,
							       size_t count)
{
	for (uint64_t word; count >= sizeof(word); count -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		crc = __builtin_ia32_crc32di(crc, word);
	}
	return crc_by_bits(crc, bytes, count);
}
#endif

static uint32_t crc_add(uint32_t crc, const void *bytes, size_t count)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("sse4.2"))
		return crc_by_words(crc, bytes, count);
#endif
	return crc_by_bits(crc, bytes, count);
}

uint32_t chunk_checksum(const struct chunk_header *header, const void *payload)
{
	const uint32_t fields[] = { header->type, header->length };

	return ~crc_add(crc_add(~0U, fields, sizeof(fields)), payload, header->length);
}
