/* SPDX-License-Identifier: MIT */
/* One function while its probes are planned. */
#ifndef ATRACE_INSTRUMENT_BODY_H
#define ATRACE_INSTRUMENT_BODY_H

#include "atrace/instrument/decode.h"
#include "atrace/instrument/survey.h"

/* Instructions refer to each other by their place in body.insns, or NONE. */
struct insn {
	struct decoded is;
	uint32_t cfa;
	uint32_t jumps_to;
	uint32_t first_jumper, next_jumper; /* lists those that jump to one instruction */
	uint8_t marks;
	bool is_pinned; /* control may come here from somewhere that cannot be changed */
	bool is_padding; /* control never comes here */
	bool is_exit; /* a return, or a jump to another function */
	/* The rest is what body_make_room() decides. */
	bool moves;
	uint8_t overwritten; /* how many of its first bytes hold new jumps */
	uint32_t jump_at;
};

struct probe {
	uint32_t insn;
	uint32_t loop; /* NONE for the function's own */
	enum probe_moment moment;
	bool is_exit;
};

struct loop {
	uint32_t header;
	uint32_t parent; /* an earlier loop, or NONE */
	bool is_probed;
};

/* One filled with zeros is empty, and one may be read into again and again. */
struct body {
	VECTOR(struct insn) insns; /* by address */
	uint32_t start;
	uint32_t entry; /* where its probe goes: @start, or after an endbr64 there */
	uint32_t size; /* in instructions, without padding */
	VECTOR(struct probe) probes;
	VECTOR(struct loop) loops;
	frame_rows rows;
};

/* Reads the function that starts at piece @entry, and gives it probes for its entry and exits. */
enum refusal body_read(struct body *body, const struct survey *survey, uint32_t entry);
void body_free(struct body *body);

/* Adds the natural loops, outer ones first, and probes for the edges into and out of each. */
void body_find_loops(struct body *body);

/* Chooses what moves, so that control passes through the trampoline at every probe in use. */
bool body_make_room(struct body *body);

static inline bool body_uses(const struct body *body, const struct probe *probe)
{
	return probe->loop == NONE || body->loops.at[probe->loop].is_probed;
}

/* Whether instruction @id starts where the one before it ends. */
static inline bool body_adjoins(const struct body *body, uint32_t id)
{
	const struct insn *insns = body->insns.at;

	return id && id < body->insns.count &&
	       insns[id - 1].is.address + insns[id - 1].is.length == insns[id].is.address;
}

static inline bool body_falls_into(const struct body *body, uint32_t id)
{
	return body_adjoins(body, id) && kind_falls_through(body->insns.at[id - 1].is.kind) &&
	       !body->insns.at[id - 1].is_padding && !body->insns.at[id].is_padding;
}

#define for_each_jumper(jumper, body, id) \
	for (uint32_t jumper = (body)->insns.at[id].first_jumper; jumper != NONE; \
	     jumper = (body)->insns.at[jumper].next_jumper)

#endif
