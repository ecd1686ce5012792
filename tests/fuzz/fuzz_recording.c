// SPDX-License-Identifier: MIT
#include "atrace/wire/chunk.h"
#include "tests/fuzz/trace_check.h"

/* No mutation would find a checksum, so they are put right; but one of 0 stays wrong. */
static void mend_checksums(char *bytes, size_t size)
{
	struct chunk_header header;

	for (size_t at = sizeof(struct file_header); at + sizeof(header) <= size;
	     at += sizeof(header) + header.length) {
		memcpy(&header, bytes + at, sizeof(header));
		if (header.length > size - at - sizeof(header))
			break;
		if (header.checksum)
			header.checksum = chunk_checksum(&header, bytes + at + sizeof(header));
		memcpy(bytes + at, &header, sizeof(header));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text file = { 0 }, result = { 0 };

	if (size < strlen(FILE_MAGIC) || memcmp(data, FILE_MAGIC, strlen(FILE_MAGIC)))
		return 0;
	text_append_bytes(&file, (const char *)data, size);
	mend_checksums(file.data, file.length);
	check_trace(file.data, file.length, &result);
	text_free(&file);
	text_free(&result);
	return 0;
}
