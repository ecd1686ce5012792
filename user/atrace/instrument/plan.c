// SPDX-License-Identifier: MIT
#include "atrace/instrument/plan.h"

#include "atrace/instrument/body.h"
#include "atrace/model/parallel.h"

struct planner {
	struct survey survey;
	bool with_loops;
	struct plan shards[SHARDS];
};

const char *refusal_text(enum refusal refusal)
{
	static const char *const texts[REFUSALS] = {
		[ELIGIBLE] = "",
		[REFUSE_UNDECODABLE] = "has bytes that are no known instruction",
		[REFUSE_DATA] = "its code is also used as data",
		[REFUSE_SHARED] = "shares code with another function",
		[REFUSE_SPLIT_INSTRUCTION] = "a jump lands inside an instruction",
		[REFUSE_RUNS_ON] = "runs on into the next function",
		[REFUSE_INDIRECT_JUMP] = "an indirect jump could not be resolved",
		[REFUSE_EXCEPTION_TABLE] = "its exception table cannot be read",
		[REFUSE_NOT_CALLED] = "is not entered by a call",
		[REFUSE_NO_FRAME] = "has no unwind information",
		[REFUSE_NO_ROOM] = "no room for a jump at its entry or an exit",
	};

	return texts[refusal];
}

/* A loop for which there is no room does not cost the function its own probes. */
static bool make_room(struct body *body)
{
	if (body_make_room(body))
		return true;
	vector_for_each(loop, &body->loops)
		loop->is_probed = false;
	if (!body->loops.count || !body_make_room(body))
		return false;
	vector_for_each(loop, &body->loops) {
		loop->is_probed = true;
		loop->is_probed = body_make_room(body);
	}
	return body_make_room(body);
}

/* At one moment: the function begins, loops end from the inside, loops begin, the function ends. */
static int64_t turn_of(const struct probe *probe)
{
	if (probe->loop == NONE)
		return probe->is_exit ? INT64_MAX : INT64_MIN;
	return probe->is_exit ? -1 - (int64_t)probe->loop : probe->loop;
}

static int compare_probes(const void *first, const void *second)
{
	const struct probe *a = first, *b = second;

	if (a->insn != b->insn)
		return a->insn < b->insn ? -1 : 1;
	return (int)a->moment - (int)b->moment ?:
		       (turn_of(a) > turn_of(b)) - (turn_of(a) < turn_of(b));
}

/* Returns each instruction's place among the moves, or NONE. */
static uint32_t *add_moves(struct plan *plan, const struct body *body)
{
	uint32_t *places = allocate(body->insns.count, sizeof(*places)), count = 0;

	for (size_t id = 0; id < body->insns.count; id++)
		places[id] = body->insns.at[id].moves ? count++ : NONE;
	vector_for_each(insn, &body->insns) {
		if (!insn->moves)
			continue;
		*vector_add(&plan->moves) = (struct plan_move){
			.address = insn->is.address,
			.target = insn->is.operand,
			.target_move = insn->jumps_to == NONE ? NONE : places[insn->jumps_to],
			.jump_at = insn->jump_at,
			.length = insn->is.length,
			.kind = insn->is.kind,
			.relative_at = insn->is.relative_at,
			.detail = insn->is.detail,
		};
	}
	return places;
}

/* Returns each loop's place in the plan; for one that is left out, that of the nearest around it. */
static uint32_t *add_loops(struct plan *plan, const struct body *body)
{
	uint32_t *places = allocate(body->loops.count, sizeof(*places)), count = 0;

	for (size_t id = 0; id < body->loops.count; id++) {
		const struct loop *loop = &body->loops.at[id];
		uint32_t parent = loop->parent == NONE ? NONE : places[loop->parent];

		places[id] = loop->is_probed ? count++ : parent;
		if (loop->is_probed)
			*vector_add(&plan->loops) =
				(struct plan_loop){ body->insns.at[loop->header].is.address,
						    parent };
	}
	return places;
}

static void add_body(struct plan *plan, struct body *body)
{
	uint32_t *moves = add_moves(plan, body), *loops = add_loops(plan, body);

	qsort(body->probes.at, body->probes.count, sizeof(*body->probes.at), compare_probes);
	vector_for_each(probe, &body->probes) {
		if (body_uses(body, probe))
			*vector_add(&plan->probes) = (struct plan_probe){
				.move = moves[probe->insn],
				.loop = probe->loop == NONE ? NONE : loops[probe->loop],
				.moment = probe->moment,
				.is_exit = probe->is_exit,
			};
	}
	free(loops);
	free(moves);
}

static void plan_shard(void *context, size_t shard)
{
	struct planner *planner = context;
	const struct survey *survey = &planner->survey;
	const struct extent ids = survey_shard(survey, shard);
	struct plan *plan = &planner->shards[shard];
	struct body body = { 0 };

	for (uint32_t id = ids.start; id < ids.end; id++) {
		struct plan_function function = {
			.address = survey->frames.at[id].code.start,
			.moves.first = plan->moves.count,
			.probes.first = plan->probes.count,
			.loops.first = plan->loops.count,
		};

		if (!survey->pieces[id].is_entry)
			continue;
		function.refusal = body_read(&body, survey, id);
		function.instructions = body.size;
		if (!function.refusal && planner->with_loops)
			body_find_loops(&body);
		if (!function.refusal && !make_room(&body))
			function.refusal = REFUSE_NO_ROOM;
		if (!function.refusal)
			add_body(plan, &body);
		function.moves.count = plan->moves.count - function.moves.first;
		function.probes.count = plan->probes.count - function.probes.first;
		function.loops.count = plan->loops.count - function.loops.first;
		*vector_add(&plan->functions) = function;
	}
	body_free(&body);
}

static void append_shard(struct plan *plan, struct plan *shard)
{
	vector_for_each(function, &shard->functions) {
		function->moves.first += plan->moves.count;
		function->probes.first += plan->probes.count;
		function->loops.first += plan->loops.count;
		*vector_add(&plan->functions) = *function;
	}
	vector_for_each(move, &shard->moves)
		*vector_add(&plan->moves) = *move;
	vector_for_each(probe, &shard->probes)
		*vector_add(&plan->probes) = *probe;
	vector_for_each(loop, &shard->loops)
		*vector_add(&plan->loops) = *loop;
	plan_free(shard);
}

/* So that whoever looks for a function by name learns why it is missing. */
static void add_frameless(struct plan *plan, const struct survey *survey)
{
	const struct binary *binary = survey->binary;

	vector_for_each(symbol, &binary->symbols) {
		if (symbol->has_size && binary_symbol(binary, symbol->address) == symbol &&
		    survey_piece_at(survey, symbol->address) == NONE)
			*vector_add(&plan->functions) =
				(struct plan_function){ .address = symbol->address,
							.refusal = REFUSE_NO_FRAME };
	}
}

static int compare_functions(const void *first, const void *second)
{
	const struct plan_function *a = first, *b = second;

	return (a->address > b->address) - (a->address < b->address);
}

void plan_make(struct plan *plan, const struct binary *binary, bool with_loops)
{
	struct planner planner = { .with_loops = with_loops };

	*plan = (struct plan){ 0 };
	survey_make(&planner.survey, binary);
	parallel_for(SHARDS, plan_shard, &planner);
	for (int shard = 0; shard < SHARDS; shard++)
		append_shard(plan, &planner.shards[shard]);
	add_frameless(plan, &planner.survey);
	if (plan->functions.count)
		qsort(plan->functions.at, plan->functions.count, sizeof(*plan->functions.at),
		      compare_functions);
	survey_free(&planner.survey);
}

void plan_free(struct plan *plan)
{
	free(plan->functions.at);
	free(plan->moves.at);
	free(plan->probes.at);
	free(plan->loops.at);
	*plan = (struct plan){ 0 };
}
