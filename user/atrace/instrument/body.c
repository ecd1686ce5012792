// SPDX-License-Identifier: MIT
#include "atrace/instrument/body.h"

#define MAX_PADDING 64
/* How far back the source of an indirect jump's register is sought. */
#define ORIGIN_REACH 32

static struct insn *add_insn(struct body *body, const struct survey *survey,
			     const struct decoded *decoded, uint32_t cfa)
{
	struct insn *insn = vector_add(&body->insns);

	*insn = (struct insn){
		.is = *decoded,
		.cfa = cfa,
		.jumps_to = NONE,
		.first_jumper = NONE,
		.marks = survey_marks(survey, decoded->address),
	};
	return insn;
}

/* The gap after a piece is free to use if it is all nops, up to where the next piece starts. */
static void add_padding(struct body *body, const struct survey *survey, uint32_t id)
{
	uint32_t at = survey->frames.at[id].code.end, end;
	size_t count = body->insns.count, left;
	const uint8_t *bytes = binary_at(survey->binary, at, &left);
	struct decoded decoded;

	if (id + 1 == survey->frames.count)
		return;
	end = survey->frames.at[id + 1].code.start;
	if (end - at > left || end - at > MAX_PADDING)
		return;
	for (; at < end; at += decoded.length, bytes += decoded.length) {
		if (!decode(bytes, end - at, at, &decoded) || decoded.kind != INSN_FILLER ||
		    survey_marks(survey, at)) {
			body->insns.count = count;
			return;
		}
		add_insn(body, survey, &decoded, CFA_UNKNOWN)->is_padding = true;
	}
}

static enum refusal add_piece(struct body *body, const struct survey *survey, uint32_t id)
{
	const struct frame_entry *frame = &survey->frames.at[id];
	enum instruction_kind last = INSN_PLAIN;
	struct decoded decoded;
	size_t left, row = 0;
	const uint8_t *bytes = binary_at(survey->binary, frame->code.start, &left);

	frames_rows(survey->binary, frame, &body->rows);
	for (uint32_t at = frame->code.start; at < frame->code.end; at += decoded.length) {
		if (!decode(bytes + (at - frame->code.start), frame->code.end - at, at, &decoded))
			return REFUSE_UNDECODABLE;
		while (row + 1 < body->rows.count && body->rows.at[row + 1].address <= at)
			row++;
		add_insn(body, survey, &decoded, body->rows.at[row].cfa);
		for (int i = 1; i < decoded.length; i++) {
			if (survey_marks(survey, at + i) & MARK_COMPUTED)
				return REFUSE_DATA;
			if (survey_marks(survey, at + i) & (MARK_CALLED | MARK_LANDING_PAD))
				return REFUSE_SPLIT_INSTRUCTION;
		}
		if (decoded.kind != INSN_FILLER) {
			last = decoded.kind;
			body->size++;
		}
	}
	/* With a frame still up, the compiler knew that control cannot come to the end. */
	if (!kind_falls_through(last) || body->rows.at[row].cfa != CFA_BARE)
		add_padding(body, survey, id);
	else if (!kind_is_call(last))
		return REFUSE_RUNS_ON;
	return ELIGIBLE;
}

static uint32_t find_insn(const struct body *body, uint32_t address)
{
	size_t low = 0, high = body->insns.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (body->insns.at[middle].is.address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < body->insns.count && body->insns.at[low].is.address == address ? low : NONE;
}

static bool is_inside(const struct survey *survey, uint32_t group, uint32_t address)
{
	uint32_t piece = survey_piece_at(survey, address);

	return piece != NONE && survey->pieces[piece].group == group;
}

static enum refusal link_jumps(struct body *body, const struct survey *survey, uint32_t group)
{
	vector_for_each(insn, &body->insns) {
		uint32_t target;

		insn->is_exit = insn->is.kind == INSN_RETURN;
		if (insn->is.kind != INSN_JUMP && insn->is.kind != INSN_BRANCH)
			continue;
		target = find_insn(body, insn->is.operand);
		if (target == NONE) {
			if (is_inside(survey, group, insn->is.operand))
				return REFUSE_SPLIT_INSTRUCTION;
			insn->is_exit = true;
			continue;
		}
		/* A jump back to the start is a loop, and must not count as another call. */
		insn->jumps_to = target == body->start ? body->entry : target;
		insn->next_jumper = body->insns.at[insn->jumps_to].first_jumper;
		body->insns.at[insn->jumps_to].first_jumper = insn - body->insns.at;
	}
	return ELIGIBLE;
}

/* Returns the marks of all but the start. */
static unsigned int find_pins(struct body *body)
{
	unsigned int marks = 0;

	for (uint32_t id = 0; id < body->insns.count; id++) {
		struct insn *insn = &body->insns.at[id];

		marks |= id == body->start ? 0 : insn->marks;
		insn->is_pinned = id == body->start || insn->marks & MARKS_PINNING;
		if (body_falls_into(body, id)) {
			insn->is_pinned |= kind_is_call(insn[-1].is.kind);
		} else if (!insn->is_pinned && insn->first_jumper == NONE) {
			/* Code that nothing seems to reach may yet be reached. */
			insn->is_padding = insn->is.kind == INSN_FILLER;
			insn->is_pinned = !insn->is_padding;
		}
	}
	return marks;
}

static enum jump_origin origin_of(const struct body *body, const struct survey *survey, uint32_t id,
				  uint64_t *first_case)
{
	uint32_t addresses[ORIGIN_REACH], table = 0;
	enum jump_origin origin;
	const uint8_t *bytes;
	size_t count = 0, left;

	do
		addresses[count++] = body->insns.at[id].is.address;
	while (count < ORIGIN_REACH && body_falls_into(body, id--));
	origin = decode_jump_origin(survey->binary, addresses, count, &table);
	bytes = binary_at(survey->binary, table, &left);
	if (origin == ORIGIN_TABLE && left >= sizeof(*first_case))
		memcpy(first_case, bytes, sizeof(*first_case));
	return origin;
}

/* Is it a switch, all of whose cases are marked, or a tail call? Returns false if in doubt. */
static bool resolve_jump(struct body *body, const struct survey *survey, uint32_t group,
			 uint32_t id, unsigned int marks)
{
	struct insn *insn = &body->insns.at[id];
	bool has_labels = marks & (MARK_POINTED_AT | MARK_COMPUTED);
	uint64_t first_case = 0;
	enum jump_origin origin = origin_of(body, survey, id, &first_case);

	/* An offset from a label, rather than from a table, could lead anywhere. */
	if (origin == ORIGIN_SUM)
		return marks & MARK_CASE && !(marks & MARK_COMPUTED);
	if (origin == ORIGIN_TABLE && is_inside(survey, group, first_case))
		return true;
	if (insn->cfa != CFA_BARE)
		return has_labels || marks & MARK_CASE;
	insn->is_exit = true;
	if (origin == ORIGIN_FIELD)
		return !(marks & MARK_COMPUTED);
	return !has_labels && (origin == ORIGIN_TABLE || !(marks & MARK_CASE));
}

static enum refusal add_probes(struct body *body, const struct survey *survey, uint32_t group,
			       unsigned int marks)
{
	bool has_switch = false;

	*vector_add(&body->probes) = (struct probe){ body->entry, NONE, ON_ARRIVAL, false };
	for (uint32_t id = 0; id < body->insns.count; id++) {
		const struct insn *insn = &body->insns.at[id];

		if (insn->is.kind == INSN_JUMP_INDIRECT) {
			if (!resolve_jump(body, survey, group, id, marks))
				return REFUSE_INDIRECT_JUMP;
			has_switch |= !insn->is_exit;
		}
		if (insn->is_exit)
			*vector_add(&body->probes) = (struct probe){ id, NONE, ON_LEAVING, true };
	}
	return marks & MARK_COMPUTED && !has_switch ? REFUSE_DATA : ELIGIBLE;
}

enum refusal body_read(struct body *body, const struct survey *survey, uint32_t entry)
{
	const uint32_t group = survey->pieces[entry].group;
	enum refusal refusal = ELIGIBLE;
	unsigned int marks;
	uint32_t start = 0;

	body->insns.count = body->probes.count = body->loops.count = body->size = 0;
	for (uint32_t id = group; id != NONE && !refusal; id = survey->pieces[id].next) {
		if (id == entry)
			start = body->insns.count;
		else if (survey->pieces[id].is_entry)
			refusal = REFUSE_SHARED;
		refusal = refusal ?: add_piece(body, survey, id);
		refusal = survey->pieces[id].refusal ?: refusal;
	}
	if (refusal)
		return refusal;
	body->start = start;
	body->entry =
		start + (body->insns.at[start].is.is_landing && body_adjoins(body, start + 1));
	refusal = link_jumps(body, survey, group);
	if (refusal)
		return refusal;
	marks = find_pins(body);
	return marks & MARK_CALLED ? REFUSE_SHARED : add_probes(body, survey, group, marks);
}

void body_free(struct body *body)
{
	free(body->insns.at);
	free(body->probes.at);
	free(body->loops.at);
	free(body->rows.at);
}
