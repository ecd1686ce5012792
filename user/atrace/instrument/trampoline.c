// SPDX-License-Identifier: MIT
#include "atrace/instrument/trampoline.h"

#include "atrace/wire/session.h"

#define RED_ZONE 128

/* Where a displacement to a moved instruction is, until that has its place. */
struct forward {
	uint32_t at;
	uint32_t move;
};

struct emitter {
	const struct binary *binary;
	struct text code;
	VECTOR(struct image_row) rows;
	VECTOR(struct image_patch) patches;
	VECTOR(uint32_t) links;
	/* Of one function. */
	VECTOR(uint32_t) places; /* by move: where jumps to it go */
	VECTOR(struct forward) forwards;
	const struct plan_probe *probe, *last_probe;
	uint32_t site;
};

#define put_bytes(emitter, ...) \
	text_append_bytes(&(emitter)->code, (const char *)(const uint8_t[]){ __VA_ARGS__ }, \
			  sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void put_word(struct emitter *emitter, uint32_t word)
{
	text_append_bytes(&emitter->code, (const char *)&word, sizeof(word));
}

static void set_word(struct emitter *emitter, uint32_t at, uint32_t word)
{
	whole_text(&emitter->code);
	memcpy(emitter->code.data + at, &word, sizeof(word));
}

static void add_row(struct emitter *emitter, uint32_t address, uint32_t depth)
{
	*vector_add(&emitter->rows) = (struct image_row){ emitter->code.length, address, depth };
}

/* Ends an instruction with the distance to @address in the binary. */
static void put_link(struct emitter *emitter, uint32_t address)
{
	*vector_add(&emitter->links) = emitter->code.length;
	put_word(emitter, address - (emitter->code.length + sizeof(uint32_t)));
}

static void put_target(struct emitter *emitter, const struct plan_move *move)
{
	if (move->target_move == NONE) {
		put_link(emitter, move->target);
		return;
	}
	*vector_add(&emitter->forwards) =
		(struct forward){ emitter->code.length, move->target_move };
	put_word(emitter, 0);
}

static bool has_probe(const struct emitter *emitter, uint32_t move, enum probe_moment moment)
{
	return emitter->probe < emitter->last_probe && emitter->probe->move == move &&
	       emitter->probe->moment == moment;
}

/* The probe's return takes both the tag and the red zone off the stack. */
static void put_probes(struct emitter *emitter, uint32_t move, enum probe_moment moment,
		       uint32_t address)
{
	for (; has_probe(emitter, move, moment); emitter->probe++) {
		const struct plan_probe *probe = emitter->probe;

		put_bytes(emitter, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea -128(%rsp), %rsp */
		add_row(emitter, address, RED_ZONE);
		put_bytes(emitter, 0x68); /* push $tag */
		put_word(emitter, (probe->is_exit ? CELL_EXIT : CELL_ENTER) |
					  probe_site(probe, emitter->site));
		add_row(emitter, address, RED_ZONE + 8);
		put_bytes(emitter, 0xff, 0x15); /* call *probe(%rip) */
		put_word(emitter, -(emitter->code.length + sizeof(uint32_t)));
		add_row(emitter, address, 0);
	}
}

static void put_copy(struct emitter *emitter, const struct plan_move *move)
{
	uint32_t start = emitter->code.length;
	size_t left;

	text_append_bytes(&emitter->code,
			  (const char *)binary_at(emitter->binary, move->address, &left),
			  move->length);
	if (move->relative_at) {
		*vector_add(&emitter->links) = start + move->relative_at;
		set_word(emitter, start + move->relative_at, move->target - emitter->code.length);
	}
}

/* The callee returns to the binary, and no unwinder ever sees an address of ours. */
static void put_call(struct emitter *emitter, const struct plan_move *move)
{
	uint32_t jump;

	put_bytes(emitter, 0xff, 0x35); /* push return_address(%rip) */
	put_word(emitter, move->kind == INSN_CALL ? JUMP_BYTES : move->length);
	add_row(emitter, move->address, 8);
	jump = emitter->code.length;
	if (move->kind == INSN_CALL) {
		put_bytes(emitter, 0xe9);
		put_link(emitter, move->target);
	} else {
		put_copy(emitter, move);
		whole_text(&emitter->code);
		/* ff /2 becomes ff /4. */
		emitter->code.data[jump + move->detail] ^= (0x2 ^ 0x4) << 3;
	}
	*vector_add(&emitter->links) = emitter->code.length | LINK_ABSOLUTE;
	put_word(emitter, move->address + move->length);
	put_word(emitter, 0);
}

static void put_branch(struct emitter *emitter, const struct plan_move *move, uint32_t id)
{
	uint32_t skip;

	if (!has_probe(emitter, id, ON_LEAVING)) {
		put_bytes(emitter, 0x0f, 0x80 | move->detail);
		put_target(emitter, move);
		return;
	}
	put_bytes(emitter, 0x0f, 0x80 | (move->detail ^ 1));
	put_word(emitter, 0);
	skip = emitter->code.length;
	put_probes(emitter, id, ON_LEAVING, move->address);
	put_bytes(emitter, 0xe9);
	put_target(emitter, move);
	set_word(emitter, skip - sizeof(uint32_t), emitter->code.length - skip);
}

static void add_patch(struct emitter *emitter, const struct plan_move *move)
{
	struct image_patch *patch = vector_add(&emitter->patches);
	size_t left;

	*patch = (struct image_patch){ move->address, move->jump_at, emitter->code.length, 0 };
	memcpy(&patch->expected, binary_at(emitter->binary, move->jump_at, &left),
	       sizeof(patch->expected));
}

static void put_move(struct emitter *emitter, const struct plan_move *move, uint32_t id)
{
	if (move->jump_at)
		add_patch(emitter, move);
	add_row(emitter, move->address, 0);
	put_probes(emitter, id, ON_ARRIVAL, move->address);
	*vector_add(&emitter->places) = emitter->code.length;
	if (move->kind == INSN_BRANCH) {
		put_branch(emitter, move, id);
		return;
	}
	put_probes(emitter, id, ON_LEAVING, move->address);
	if (kind_is_call(move->kind)) {
		put_call(emitter, move);
	} else if (move->kind == INSN_JUMP) {
		put_bytes(emitter, 0xe9);
		put_target(emitter, move);
	} else {
		put_copy(emitter, move);
	}
}

static void put_function(struct emitter *emitter, const struct plan *plan,
			 const struct plan_function *function)
{
	const struct plan_move *moves = plan->moves.at + function->moves.first;

	emitter->places.count = emitter->forwards.count = 0;
	emitter->probe = plan->probes.at + function->probes.first;
	emitter->last_probe = emitter->probe + function->probes.count;
	for (uint32_t id = 0; id < function->moves.count; id++) {
		uint32_t next = moves[id].address + moves[id].length;

		put_move(emitter, &moves[id], id);
		if (!kind_falls_through(moves[id].kind) || kind_is_call(moves[id].kind) ||
		    (id + 1 < function->moves.count && moves[id + 1].address == next))
			continue;
		add_row(emitter, next, 0);
		put_bytes(emitter, 0xe9);
		put_link(emitter, next);
	}
	vector_for_each(forward, &emitter->forwards)
		set_word(emitter, forward->at,
			 emitter->places.at[forward->move] - (forward->at + sizeof(uint32_t)));
}

#define append_vector(text, vector) \
	text_append_bytes(text, (const char *)(vector)->at, (vector)->count * sizeof(*(vector)->at))

static struct image *pack(struct emitter *emitter)
{
	struct image image = {
		.low = emitter->binary->memory.start,
		.high = emitter->binary->memory.end,
		.row_count = emitter->rows.count,
		.patch_count = emitter->patches.count,
		.link_count = emitter->links.count,
		.code_size = emitter->code.length,
	};
	VECTOR(struct image_range) ranges = { 0 };
	struct text out = { 0 };

	vector_for_each(segment, &emitter->binary->segments) {
		if (segment->flags & PF_X && segment->size)
			*vector_add(&ranges) =
				(struct image_range){ segment->address,
						      segment->address + segment->size,
						      segment->flags & PF_W };
	}
	image.range_count = ranges.count;
	text_append_bytes(&out, (const char *)&image, sizeof(image));
	append_vector(&out, &emitter->rows);
	append_vector(&out, &ranges);
	append_vector(&out, &emitter->patches);
	append_vector(&out, &emitter->links);
	text_append_text(&out, &emitter->code);
	whole_text(&out);
	free(ranges.at);
	return (struct image *)out.data;
}

struct image *trampolines_make(const struct binary *binary, const struct plan *plan,
			       const uint32_t *sites)
{
	struct emitter emitter = { .binary = binary };
	struct image *image;

	text_append_repeated(&emitter.code, 0, sizeof(uint64_t));
	for (size_t i = 0; i < plan->functions.count; i++) {
		emitter.site = sites[i];
		if (emitter.site)
			put_function(&emitter, plan, &plan->functions.at[i]);
	}
	image = pack(&emitter);
	text_free(&emitter.code);
	free(emitter.rows.at);
	free(emitter.patches.at);
	free(emitter.links.at);
	free(emitter.places.at);
	free(emitter.forwards.at);
	return image;
}
