/* SPDX-License-Identifier: MIT */
/* A recording is a file_header and then chunks. Documentation/recording-format.md has the whole. */
#ifndef ATRACE_WIRE_CHUNK_H
#define ATRACE_WIRE_CHUNK_H

#include <stddef.h>
#include <stdint.h>

#define FILE_MAGIC "\211ATRACE\n"
/* Raised only for a change that older readers would get wrong. They skip types that are new. */
#define FILE_VERSION 1

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t reserved;
};

#define CHUNK_MAGIC 0x6b6863c1
#define CHUNK_MAX_BYTES (16 << 20)

enum chunk_type {
	CHUNK_START = 1,
	CHUNK_LABELS = 2,
	CHUNK_EVENTS = 3,
	CHUNK_FINISH = 4,
	/* For what does not suit struct event, a part has chunk types in its range of event types. */
};

/* What CHUNK_FINISH opens with. */
enum ending {
	ENDED_IN_FULL = 0,
	ENDED_AT_LIMIT = 1,
};

struct chunk_header {
	uint32_t magic;
	uint32_t checksum; /* CRC-32C of @type, @length and the payload */
	uint32_t type;
	uint32_t length; /* of the payload, which follows */
};

uint32_t chunk_checksum(const struct chunk_header *header, const void *payload);

#endif
