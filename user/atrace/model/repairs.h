/* SPDX-License-Identifier: MIT */
/* What a reader had to mend or leave out. */
#ifndef ATRACE_MODEL_REPAIRS_H
#define ATRACE_MODEL_REPAIRS_H

#include <stdbool.h>
#include <stdint.h>

enum repair_kind {
	REPAIR_RAW_QUOTE,
	REPAIR_BACKSLASH,
	REPAIR_CONTROL_BYTE,
	REPAIR_NOT_UTF8,
	REPAIR_NOT_A_NUMBER,
	REPAIR_CUT_OFF,
	REPAIR_NO_DURATION,
	REPAIR_NEVER_ENDED,
	REPAIR_OVERRUN,
	DROP_CUT_OFF,
	DROP_DURATION,
	DROP_TIMESTAMP,
	DROP_NEVER_BEGAN,
	DROP_PHASE,
	DROP_DAMAGED,
	REPAIR_KINDS,
};

#define NO_OFFSET UINT64_MAX

struct repair {
	uint64_t count;
	uint64_t first_offset; /* in the file, once decompressed */
};

struct repair_text {
	const char *name; /* for programs */
	const char *what; /* for people */
};

extern const struct repair_text repair_texts[REPAIR_KINDS];

static inline bool repair_drops(enum repair_kind kind)
{
	return kind >= DROP_CUT_OFF;
}

static inline void repair_note(struct repair *repairs, enum repair_kind kind, uint64_t offset)
{
	if (!repairs[kind].count++ || offset < repairs[kind].first_offset)
		repairs[kind].first_offset = offset;
}

/* Notes each kind whose bit is set in @kinds. */
static inline void repair_note_all(struct repair *repairs, unsigned int kinds, uint64_t offset)
{
	for (; kinds; kinds &= kinds - 1)
		repair_note(repairs, __builtin_ctz(kinds), offset);
}

#endif
