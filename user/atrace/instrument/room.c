// SPDX-License-Identifier: MIT
/*
 * An instruction with a probe moves to the trampoline. Wherever control can still reach a moved
 * instruction's old address, a door, five bytes are needed for a jump to the new one; they must
 * belong to instructions that moved too, or to padding, and hold no other door. So a narrow door
 * makes more instructions move: its neighbours, or whatever leads to it, after which it is no door.
 * Failing that, two bytes do for a short jump to five spare ones nearby.
 */
#include <sys/param.h>

#include "atrace/instrument/body.h"

/* Each round moves more, and real code settles in a few. */
#define MAX_ROUNDS 64
/* Instructions within a short jump's reach, at most, on either side. */
#define NEARBY 128

static bool can_move(const struct body *body, uint32_t id)
{
	return !body->insns.at[id].is.is_fixed;
}

static bool has_jumpers_left(const struct body *body, uint32_t id)
{
	for_each_jumper(jumper, body, id) {
		if (!body->insns.at[jumper].moves)
			return true;
	}
	return false;
}

static bool move_jumpers(struct body *body, uint32_t id)
{
	for_each_jumper(jumper, body, id) {
		if (!can_move(body, jumper))
			return false;
	}
	for_each_jumper(jumper, body, id)
		body->insns.at[jumper].moves = true;
	return true;
}

static bool is_door(const struct body *body, uint32_t id)
{
	const struct insn *insn = &body->insns.at[id];

	return insn->moves && (insn->is_pinned || (body_falls_into(body, id) && !insn[-1].moves) ||
			       has_jumpers_left(body, id));
}

static bool is_vacant(const struct insn *insn)
{
	return insn->moves || insn->is_padding;
}

/* Up to a jump's worth. Sets @next to the instruction that is in the way, or NONE. */
static unsigned int width_of(const struct body *body, uint32_t id, uint32_t *next)
{
	unsigned int width = 0;

	do {
		width += body->insns.at[id++].is.length;
		*next = body_adjoins(body, id) ? id : NONE;
	} while (width < JUMP_BYTES && *next != NONE && is_vacant(&body->insns.at[id]) &&
		 !is_door(body, id));
	return width;
}

/* Makes door @id none, by moving all that leads to it. */
static bool close_door(struct body *body, uint32_t id)
{
	bool falls = body_falls_into(body, id);

	if (body->insns.at[id].is_pinned || (falls && !can_move(body, id - 1)) ||
	    !move_jumpers(body, id))
		return false;
	if (falls)
		body->insns.at[id - 1].moves = true;
	return true;
}

static bool take_in(struct body *body, uint32_t id)
{
	if (id == NONE || body->insns.at[id].is_pinned || !can_move(body, id) ||
	    !move_jumpers(body, id))
		return false;
	body->insns.at[id].moves = true;
	return true;
}

/* The cheap ways come first: a moved call spoils the processor's guess of where it returns. */
static bool widen(struct body *body, uint32_t id, uint32_t next, bool only_neighbours)
{
	bool is_plain = next != NONE && !has_jumpers_left(body, next);

	if (is_plain && !kind_is_call(body->insns.at[next].is.kind) && take_in(body, next))
		return true;
	if (only_neighbours)
		return (!has_jumpers_left(body, id) && close_door(body, id)) ||
		       (is_plain && take_in(body, next));
	return close_door(body, id) || take_in(body, next);
}

static void overwrite(struct body *body, uint32_t id, unsigned int bytes)
{
	for (struct insn *insn = &body->insns.at[id]; bytes; insn++) {
		unsigned int part = MIN(bytes, (unsigned int)insn->is.length - insn->overwritten);

		insn->overwritten += part;
		bytes -= part;
	}
}

/* An unwinder that a signal starts at the spare bytes must find the frame as it is at the door. */
static bool suits(const struct insn *door, const struct insn *spare, uint32_t address)
{
	int64_t distance = (int64_t)address - (door->is.address + SHORT_JUMP_BYTES);

	return distance >= INT8_MIN && distance <= INT8_MAX &&
	       (spare->cfa == door->cfa || (spare->is_padding && spare->cfa == CFA_UNKNOWN));
}

static bool has_spare_bytes(const struct body *body, uint32_t id)
{
	const struct insn *insn = &body->insns.at[id];
	unsigned int width = insn->is.length - insn->overwritten;

	if (!is_vacant(insn) || !width)
		return false;
	for (; width < JUMP_BYTES; width += insn->is.length) {
		if (!body_adjoins(body, ++id) || !is_vacant(++insn) || insn->overwritten)
			return false;
	}
	return true;
}

static struct extent nearby(const struct body *body, uint32_t id)
{
	return (struct extent){ id - MIN(id, NEARBY), MIN(id + NEARBY, body->insns.count) };
}

static bool find_spare_bytes(struct body *body, uint32_t door)
{
	const struct extent ids = nearby(body, door);

	for (uint32_t id = ids.start; id < ids.end; id++) {
		const struct insn *insn = &body->insns.at[id];
		uint32_t address = insn->is.address + insn->overwritten;

		if (suits(&body->insns.at[door], insn, address) && has_spare_bytes(body, id)) {
			body->insns.at[door].jump_at = address;
			overwrite(body, id, JUMP_BYTES);
			return true;
		}
	}
	return false;
}

/* Moves a straight run of two jumps' length for no other reason than to free half of it. */
static bool make_spare_bytes(struct body *body, uint32_t door, bool with_calls)
{
	const struct extent ids = nearby(body, door);
	const struct insn *at = &body->insns.at[door];
	uint32_t first = ids.start;
	unsigned int width = 0;

	for (uint32_t id = ids.start; id < ids.end; id++) {
		const struct insn *insn = &body->insns.at[id];

		if (!body_falls_into(body, id) || insn->is_pinned || has_jumpers_left(body, id)) {
			first = id;
			width = 0;
		}
		width += insn->is.length;
		if (!can_move(body, id) || insn->is_padding ||
		    (kind_is_call(insn->is.kind) && !with_calls)) {
			first = id + 1;
			width = 0;
		} else if (width >= 2 * JUMP_BYTES && !insn->moves &&
			   suits(at, insn, insn->is.address + insn->is.length - JUMP_BYTES)) {
			for (width = 0; id + 1 > first && width < 2 * JUMP_BYTES; id--) {
				body->insns.at[id].moves = true;
				width += body->insns.at[id].is.length;
			}
			return true;
		}
	}
	return false;
}

enum outcome {
	SETTLED,
	MOVED_MORE,
	STUCK,
};

static enum outcome widen_doors(struct body *body, bool prefer_short)
{
	enum outcome outcome = SETTLED;
	uint32_t next;

	for (uint32_t id = 0; id < body->insns.count; id++) {
		unsigned int width;

		while (is_door(body, id) && (width = width_of(body, id, &next)) < JUMP_BYTES) {
			if (widen(body, id, next, prefer_short && width >= SHORT_JUMP_BYTES))
				outcome = MOVED_MORE;
			else if (width < SHORT_JUMP_BYTES)
				return STUCK;
			else
				break;
		}
	}
	return outcome;
}

static enum outcome place_jumps(struct body *body)
{
	uint32_t next;

	vector_for_each(insn, &body->insns)
		insn->overwritten = insn->jump_at = 0;
	for (uint32_t id = 0; id < body->insns.count; id++) {
		if (!is_door(body, id))
			continue;
		if (width_of(body, id, &next) >= JUMP_BYTES)
			body->insns.at[id].jump_at = body->insns.at[id].is.address;
		overwrite(body, id, body->insns.at[id].jump_at ? JUMP_BYTES : SHORT_JUMP_BYTES);
	}
	for (uint32_t id = 0; id < body->insns.count; id++) {
		if (is_door(body, id) && !body->insns.at[id].jump_at && !find_spare_bytes(body, id))
			return make_spare_bytes(body, id, false) ||
					       make_spare_bytes(body, id, true) ?
				       MOVED_MORE :
				       STUCK;
	}
	return SETTLED;
}

static bool try_room(struct body *body, bool prefer_short)
{
	enum outcome outcome = MOVED_MORE;

	vector_for_each(insn, &body->insns)
		insn->moves = false;
	vector_for_each(probe, &body->probes) {
		if (!body_uses(body, probe))
			continue;
		if (!can_move(body, probe->insn) ||
		    (probe->moment == ON_ARRIVAL && !move_jumpers(body, probe->insn)))
			return false;
		body->insns.at[probe->insn].moves = true;
	}
	for (int round = 0; outcome == MOVED_MORE && round < MAX_ROUNDS; round++)
		outcome = widen_doors(body, prefer_short) ?: place_jumps(body);
	return outcome == SETTLED;
}

bool body_make_room(struct body *body)
{
	return try_room(body, false) || try_room(body, true);
}
