// SPDX-License-Identifier: MIT
/*
 * To take an address for a way in that is none costs at worst a function that is not instrumented.
 * To miss one breaks the program. So whatever looks like a way in is one.
 */
#include "atrace/instrument/survey.h"

#include <sys/param.h>

#include "atrace/instrument/decode.h"
#include "atrace/model/parallel.h"

enum reference_kind {
	REFERS_BY_CALL,
	REFERS_BY_JUMP,
	REFERS_BY_BRANCH,
	REFERS_TO_LANDING_PAD,
	REFERS_BY_ADDRESS,
	REFERS_BY_CONSTANT,
	REFERS_TO_MEMORY,
	REFERS_TO_TABLE,
};

struct reference {
	uint32_t from; /* a piece */
	uint32_t to;
	enum reference_kind kind;
};

typedef VECTOR(struct reference) reference_list;

struct surveyor {
	struct survey *survey;
	reference_list references[SHARDS];
};

uint32_t survey_piece_at(const struct survey *survey, uint32_t address)
{
	size_t low = 0, high = survey->frames.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (survey->frames.at[middle].code.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == survey->frames.count || survey->frames.at[low].code.start > address)
		return NONE;
	return low;
}

static void mark(struct survey *survey, uint64_t address, enum mark mark)
{
	if (extent_has(survey->binary->code, address))
		survey->marks[address - survey->binary->code.start] |= mark;
}

static void refuse(struct piece *piece, enum refusal refusal)
{
	piece->refusal = piece->refusal ?: refusal;
}

static void note_operand(const struct binary *binary, const struct decoded *insn, uint32_t from,
			 struct extent own, reference_list *list)
{
	struct reference reference = { from, insn->operand, REFERS_TO_TABLE };
	bool is_code = extent_has(binary->code, insn->operand);

	if (insn->use == OPERAND_ADDRESS)
		*vector_add(list) = reference;
	if (!is_code || insn->use == OPERAND_NONE)
		return;
	if (insn->use == OPERAND_ADDRESS)
		reference.kind = REFERS_BY_ADDRESS;
	else if (insn->use == OPERAND_MEMORY)
		reference.kind = REFERS_TO_MEMORY;
	else if (insn->use == OPERAND_CONSTANT && binary->is_fixed)
		reference.kind = REFERS_BY_CONSTANT;
	else if (insn->kind == INSN_CALL)
		reference.kind = REFERS_BY_CALL;
	else if (insn->use == OPERAND_BRANCH && !extent_has(own, insn->operand))
		reference.kind = insn->kind == INSN_JUMP ? REFERS_BY_JUMP : REFERS_BY_BRANCH;
	else
		return;
	*vector_add(list) = reference;
}

static void decode_piece(struct survey *survey, uint32_t id, reference_list *list)
{
	struct piece *piece = &survey->pieces[id];
	const struct extent code = piece->frame->code;
	struct decoded insn;
	size_t left;
	const uint8_t *bytes = binary_at(survey->binary, code.start, &left);

	for (uint32_t at = code.start; at < code.end; at += insn.length) {
		if (!decode(bytes + (at - code.start), code.end - at, at, &insn)) {
			refuse(piece, REFUSE_UNDECODABLE);
			return;
		}
		mark(survey, at, MARK_INSTRUCTION);
		note_operand(survey->binary, &insn, id, code, list);
	}
}

static bool has_cold_name(const struct binary *binary, uint32_t address)
{
	const struct symbol *symbol = binary_symbol(binary, address);

	return symbol && strstr(symbol->name, ".cold");
}

/* Writes only to the shard's own pieces and their bytes. */
static void survey_pieces(void *context, size_t shard)
{
	struct surveyor *surveyor = context;
	struct survey *survey = surveyor->survey;
	const struct binary *binary = survey->binary;
	const struct extent ids = survey_shard(survey, shard);
	reference_list *list = &surveyor->references[shard];
	number_list pads = { 0 };
	frame_rows rows = { 0 };

	for (uint32_t id = ids.start; id < ids.end; id++) {
		const struct frame_entry *frame = &survey->frames.at[id];
		struct piece *piece = &survey->pieces[id];

		*piece =
			(struct piece){ .frame = frame, .group = id, .next = NONE, .jumper = NONE };
		vector_for_each(stubs, &binary->stubs)
			piece->is_stub |= extent_has(*stubs, frame->code.start);
		if (piece->is_stub)
			continue;
		frames_rows(binary, frame, &rows);
		piece->is_part =
			rows.at[0].cfa != CFA_BARE || has_cold_name(binary, frame->code.start);
		if (frame->is_signal_frame || frame->code.start == binary->entry)
			refuse(piece, REFUSE_NOT_CALLED);
		if (!frames_landing_pads(binary, frame, &pads))
			refuse(piece, REFUSE_EXCEPTION_TABLE);
		vector_for_each(pad, &pads)
			*vector_add(list) = (struct reference){ id, *pad, REFERS_TO_LANDING_PAD };
		decode_piece(survey, id, list);
	}
	free(pads.at);
	free(rows.at);
}

static void mark_words(struct survey *survey, struct extent extent, size_t stride)
{
	size_t left;
	const uint8_t *bytes = binary_at(survey->binary, extent.start, &left);
	uint64_t word;

	left = MIN(left, extent.end - extent.start);
	for (size_t at = -extent.start % sizeof(word); at + sizeof(word) <= left; at += stride) {
		memcpy(&word, bytes + at, sizeof(word));
		mark(survey, word, MARK_POINTED_AT);
	}
}

/* Where the code can move, a pointer to it must be relocated: it is an addend, or is writable. */
static void mark_pointers(struct survey *survey)
{
	const struct binary *binary = survey->binary;
	struct extent addends = binary->relocations;

	vector_for_each(segment, &binary->segments) {
		if (binary->is_fixed || segment->flags & PF_W)
			mark_words(survey,
				   (struct extent){ segment->address,
						    segment->address + segment->size },
				   sizeof(uint64_t));
	}
	addends.start += offsetof(Elf64_Rela, r_addend);
	if (addends.start < addends.end)
		mark_words(survey, addends, sizeof(Elf64_Rela));
	vector_for_each(symbol, &binary->symbols) {
		if (!strstr(symbol->name, ".cold"))
			mark(survey, symbol->address, MARK_CALLED);
	}
}

static uint32_t group_of(struct survey *survey, uint32_t id)
{
	struct piece *pieces = survey->pieces;

	while (pieces[id].group != id)
		id = pieces[id].group = pieces[pieces[id].group].group;
	return id;
}

/* A group is known by its first piece. */
static void join(struct survey *survey, uint32_t a, uint32_t b)
{
	a = group_of(survey, a);
	b = group_of(survey, b);
	survey->pieces[MAX(a, b)].group = MIN(a, b);
}

static void follow(struct survey *survey, const struct reference *reference)
{
	static const enum mark marks[] = {
		[REFERS_BY_CALL] = MARK_CALLED,	      [REFERS_BY_JUMP] = MARK_JUMPED_TO,
		[REFERS_BY_BRANCH] = MARK_JUMPED_TO,  [REFERS_TO_LANDING_PAD] = MARK_LANDING_PAD,
		[REFERS_BY_ADDRESS] = MARK_COMPUTED,  [REFERS_BY_CONSTANT] = MARK_POINTED_AT,
		[REFERS_TO_MEMORY] = MARK_POINTED_AT,
	};
	uint32_t id = survey_piece_at(survey, reference->to);
	struct piece *piece;

	mark(survey, reference->to, marks[reference->kind]);
	if (id == NONE || survey->pieces[id].is_stub)
		return;
	piece = &survey->pieces[id];
	if (reference->kind == REFERS_TO_MEMORY)
		refuse(piece, REFUSE_DATA);
	if (reference->kind == REFERS_BY_CALL || reference->kind > REFERS_TO_LANDING_PAD)
		return;
	if (!(survey_marks(survey, reference->to) & MARK_INSTRUCTION))
		refuse(piece, REFUSE_SPLIT_INSTRUCTION);
	if (piece->is_part || reference->to != piece->frame->code.start ||
	    reference->kind == REFERS_TO_LANDING_PAD)
		join(survey, reference->from, id);
	if (reference->to == piece->frame->code.start) {
		piece->has_many_jumpers |=
			piece->jumper != NONE && piece->jumper != reference->from;
		piece->is_branched_to |= reference->kind == REFERS_BY_BRANCH;
		piece->jumper = reference->from;
	}
}

static bool may_be_called(const struct survey *survey, const struct piece *piece)
{
	return survey_marks(survey, piece->frame->code.start) &
	       (MARK_CALLED | MARK_POINTED_AT | MARK_COMPUTED);
}

/* Nothing says where a table ends, so it goes on while its entries lead to instructions. */
static void follow_table(struct survey *survey, const struct reference *reference)
{
	size_t left;
	const uint8_t *bytes = binary_at(survey->binary, reference->to, &left);
	int32_t offset;

	for (size_t at = 0; at + sizeof(offset) <= left; at += sizeof(offset)) {
		const struct piece *piece;
		uint32_t target, id;

		memcpy(&offset, bytes + at, sizeof(offset));
		target = reference->to + offset;
		if (!offset || !extent_has(survey->binary->code, target - 1))
			return;
		id = survey_piece_at(survey, target);
		/* A case that cannot happen may lead to the end of a piece, or beyond. */
		if (id == NONE)
			continue;
		if (!(survey_marks(survey, target) & MARK_INSTRUCTION))
			return;
		piece = &survey->pieces[id];
		if (piece->jumper == NONE && group_of(survey, id) == id &&
		    (piece->is_part || !may_be_called(survey, piece)) &&
		    (piece->is_part || target == piece->frame->code.start)) {
			join(survey, reference->from, id);
			survey->pieces[id].jumper = reference->from;
		}
		mark(survey, target, MARK_CASE);
	}
}

/* Without a frame or a name, a cold part shows only in that one function branches to it. */
static void join_bare_parts(struct survey *survey)
{
	for (uint32_t id = 0; id < survey->frames.count; id++) {
		struct piece *piece = &survey->pieces[id];

		if (piece->is_branched_to && !piece->has_many_jumpers &&
		    !may_be_called(survey, piece))
			join(survey, piece->jumper, id);
	}
}

static void list_groups(struct survey *survey)
{
	struct piece *pieces = survey->pieces;

	for (uint32_t id = 0; id < survey->frames.count; id++)
		pieces[id].group = group_of(survey, id);
	for (uint32_t id = survey->frames.count; id--;) {
		struct piece *piece = &pieces[id], *first = &pieces[piece->group];
		bool is_reached =
			piece->jumper != NONE &&
			(piece->has_many_jumpers || pieces[piece->jumper].group != piece->group);

		if (piece != first) {
			piece->next = first->next;
			first->next = id;
		}
		piece->is_entry =
			!piece->is_part && !piece->is_stub &&
			(may_be_called(survey, piece) || is_reached ||
			 (piece->jumper == NONE &&
			  !(survey_marks(survey, piece->frame->code.start) & MARK_LANDING_PAD)));
	}
}

void survey_make(struct survey *survey, const struct binary *binary)
{
	struct surveyor surveyor = { .survey = survey };

	*survey = (struct survey){ .binary = binary };
	frames_read(binary, &survey->frames);
	survey->pieces = allocate(survey->frames.count, sizeof(*survey->pieces));
	survey->marks = allocate(binary->code.end - binary->code.start, 1);
	parallel_for(SHARDS, survey_pieces, &surveyor);
	mark_pointers(survey);
	for (int shard = 0; shard < SHARDS; shard++) {
		vector_for_each(reference, &surveyor.references[shard]) {
			if (reference->kind != REFERS_TO_TABLE)
				follow(survey, reference);
		}
	}
	join_bare_parts(survey);
	for (int shard = 0; shard < SHARDS; shard++) {
		vector_for_each(reference, &surveyor.references[shard]) {
			if (reference->kind == REFERS_TO_TABLE)
				follow_table(survey, reference);
		}
		free(surveyor.references[shard].at);
	}
	list_groups(survey);
}

void survey_free(struct survey *survey)
{
	free(survey->frames.at);
	free(survey->pieces);
	free(survey->marks);
}
