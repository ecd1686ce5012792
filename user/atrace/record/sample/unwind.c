// SPDX-License-Identifier: MIT
#include "atrace/record/sample/unwind.h"

#include <sys/param.h>

#include "atrace/record/sample/frame_pointer.h"
#include "atrace/record/source.h"

#define MAX_FRAMES 512
#define ENTRY_BYTES 80
#define PREFETCH_BYTES 8192
#define CACHE_LINE 64
#define WORD sizeof(uint64_t)

struct walk {
	struct unwinder *unwinder;
	const struct space *space;
	const struct stack *stack;
	struct registers registers;
	bool is_return; /* the pc follows a call, which may have been its function's last instruction */
};

void unwinder_free(struct unwinder *unwinder)
{
	vector_for_each(place, &unwinder->places)
		free(place->rules.program);
	free(unwinder->places.at);
	map_free(&unwinder->stacks);
}

static uint32_t function_label(struct unwinder *unwinder, const char *name)
{
	return recorder_label(unwinder->recorder, LABEL_FUNCTION, "sample", name);
}

static uint32_t stack_on(struct unwinder *unwinder, uint32_t caller, uint32_t label)
{
	uint32_t *stack = map_at(&unwinder->stacks, map_pair(caller, label));

	if (*stack == NONE) {
		*stack = unwinder->stacks.count;
		recorder_emit(unwinder->recorder, &(struct event){
							  .type = EVENT_FRAME,
							  .label = label,
							  .time = unwinder->recorder->start_ns,
							  .value = *stack,
							  .end = caller,
						  });
	}
	return *stack;
}

uint32_t stack_with(struct unwinder *unwinder, uint32_t caller, const char *name)
{
	return stack_on(unwinder, caller, function_label(unwinder, name));
}

static void describe(struct unwinder *unwinder, struct place *place, const struct module *module,
		     uint64_t address)
{
	char *name = module_name(module, address);

	rules_find(&place->rules, module, address);
	/* The dynamic linker starts with a few instructions that have no rules, and no size. */
	if (!place->rules.length && module->entry && address - module->entry < ENTRY_BYTES) {
		place->rules.is_outermost = true;
		place->label = function_label(unwinder, "_start");
	} else {
		place->label =
			function_label(unwinder, place->rules.is_signal_frame ? "[signal]" : name);
	}
	free(name);
}

/* Valid until the next call. */
static const struct place *place_at(struct unwinder *unwinder, struct module *module,
				    uint64_t address)
{
	uint32_t *index = map_at(&module->places, module->file.elf ? address : 0);

	if (*index == NONE) {
		*index = unwinder->places.count;
		describe(unwinder, vector_add(&unwinder->places), module, address);
	}
	return &unwinder->places.at[*index];
}

/* For code without rules, such as a JIT's. */
static bool follow_frame_pointer(struct walk *walk)
{
	uint64_t *values = walk->registers.values, frame = values[REGISTER_FP];

	if (!(walk->registers.known >> REGISTER_FP & 1) || frame < values[REGISTER_SP])
		return false;
	values[REGISTER_SP] = frame + 2 * WORD;
	walk->is_return = true;
	return stack_read(walk->stack, frame, &values[REGISTER_FP]) &&
	       stack_read(walk->stack, frame + WORD, &values[REGISTER_PC]) &&
	       space_find(walk->space, values[REGISTER_PC]);
}

static void leave_trampoline(struct walk *walk)
{
	uint64_t *values = walk->registers.values;
	uint64_t pc = values[REGISTER_PC] - walk->is_return, original = pc;

	for (const struct source *const *source = sources; *source; source++) {
		if ((*source)->original_pc)
			(*source)->original_pc(walk->space->pid, &original, &values[REGISTER_SP]);
	}
	/* It is as if interrupted there, even if it called a probe. */
	if (original != pc) {
		values[REGISTER_PC] = original;
		walk->is_return = false;
	}
}

enum step {
	STEP_ON,
	STEP_OUTERMOST,
	STEP_LOST,
};

/* Names the current frame in @label, and moves to its caller. */
static enum step step_up(struct walk *walk, uint32_t *label)
{
	const struct mapping *mapping;
	const struct place *place;
	uint64_t pc, sp, address;

	leave_trampoline(walk);
	pc = walk->registers.values[REGISTER_PC] - walk->is_return;
	sp = walk->registers.values[REGISTER_SP];
	mapping = space_find(walk->space, pc);
	if (!mapping) {
		*label = function_label(walk->unwinder, "[unknown]");
		return STEP_LOST;
	}
	address = mapping_address(mapping, pc);
	place = place_at(walk->unwinder, mapping->module, address);
	*label = place->label;
	if (place->rules.is_outermost)
		return STEP_OUTERMOST;
	if (!place->rules.length)
		return follow_frame_pointer(walk) ? STEP_ON : STEP_LOST;

	if (place->rules.needs_fp && !(walk->registers.known >> REGISTER_FP & 1))
		frame_pointer_guess(&walk->registers, walk->stack, walk->space, mapping->module,
				    address);
	if (!rules_apply(&place->rules, &walk->registers, walk->stack))
		return STEP_LOST;
	walk->is_return = !place->rules.is_signal_frame;
	if (!walk->registers.values[REGISTER_PC])
		return STEP_OUTERMOST;
	return walk->registers.values[REGISTER_SP] >= sp || !walk->is_return ? STEP_ON : STEP_LOST;
}

uint32_t unwind(struct unwinder *unwinder, const struct space *space, struct registers registers,
		const struct stack *stack)
{
	struct walk walk = { unwinder, space, stack, registers, false };
	uint32_t labels[MAX_FRAMES], count = 0, id = 0;
	enum step step = STEP_ON;

	/* Each frame's address depends on the last, so the misses would otherwise come one by one. */
	for (size_t at = 0; at < MIN(stack->size, PREFETCH_BYTES); at += CACHE_LINE)
		__builtin_prefetch(stack->bytes + at);
	while (step == STEP_ON && count < MAX_FRAMES)
		step = step_up(&walk, &labels[count++]);
	if (step != STEP_OUTERMOST)
		id = stack_with(unwinder, 0, "[truncated]");
	while (count)
		id = stack_on(unwinder, id, labels[--count]);
	return id;
}
