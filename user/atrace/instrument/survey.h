/* SPDX-License-Identifier: MIT */
/* Every way into a binary's code, and which pieces of it make up one function. */
#ifndef ATRACE_INSTRUMENT_SURVEY_H
#define ATRACE_INSTRUMENT_SURVEY_H

#include "atrace/instrument/frames.h"
#include "atrace/instrument/plan.h"

/* What is known of a byte of code. */
enum mark {
	MARK_INSTRUCTION = 1 << 0, /* one starts here */
	MARK_LANDING_PAD = 1 << 1,
	MARK_CASE = 1 << 2, /* a relative jump table seems to lead here */
	MARK_POINTED_AT = 1 << 3, /* by something that may be a pointer */
	MARK_COMPUTED = 1 << 4, /* code works out this address from its own */
	MARK_CALLED = 1 << 5,
	MARK_JUMPED_TO = 1 << 6, /* from another piece */
};

/* Control may arrive in a way that cannot be led elsewhere. */
#define MARKS_PINNING (MARK_LANDING_PAD | MARK_CASE | MARK_POINTED_AT | MARK_COMPUTED | MARK_CALLED)

/* The code of one FDE: a function, or a part that the compiler moved out of the way. */
struct piece {
	const struct frame_entry *frame;
	uint32_t group; /* a piece of the same function; in the end, the same for all of them */
	uint32_t next; /* of the group, by address; NONE after the last */
	uint32_t jumper; /* a piece that jumps to its start, or NONE */
	uint8_t refusal;
	bool is_stub;
	bool is_part; /* no call can start here */
	bool has_many_jumpers, is_branched_to;
	bool is_entry; /* of its group */
};

struct survey {
	const struct binary *binary;
	frame_entries frames;
	struct piece *pieces; /* one for each frame */
	uint8_t *marks; /* by address, from binary->code.start */
};

void survey_make(struct survey *survey, const struct binary *binary);
void survey_free(struct survey *survey);

/* The piece that holds @address, or NONE. */
uint32_t survey_piece_at(const struct survey *survey, uint32_t address);

static inline uint8_t survey_marks(const struct survey *survey, uint64_t address)
{
	const struct extent code = survey->binary->code;

	return extent_has(code, address) ? survey->marks[address - code.start] : 0;
}

/* Work on a binary is cut into this many runs of pieces, for threads to share. */
#define SHARDS 32

static inline struct extent survey_shard(const struct survey *survey, size_t shard)
{
	return (struct extent){ survey->frames.count * shard / SHARDS,
				survey->frames.count * (shard + 1) / SHARDS };
}

#endif
