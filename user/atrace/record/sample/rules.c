// SPDX-License-Identifier: MIT
#include "atrace/record/sample/rules.h"

#include <dwarf.h>

#define YIELDS_CFA REGISTERS
#define MAX_OPERANDS 8

struct machine {
	const struct registers *registers;
	const struct stack *stack;
	uint64_t cfa;
	uint64_t operands[MAX_OPERANDS];
	int depth;
	bool is_value; /* the result is the register's value, and not where that is saved */
	bool failed;
};

static void add_expression(struct rules *rules, const Dwarf_Op *ops, size_t count, int yields)
{
	rules->program =
		reallocate(rules->program, rules->length + count + 1, sizeof(*rules->program));
	for (size_t i = 0; i < count; i++)
		rules->program[rules->length++] =
			(struct operation){ ops[i].atom, ops[i].number, ops[i].number2 };
	rules->program[rules->length++] = (struct operation){ 0, yields, 0 };
}

static bool is_offset(const Dwarf_Op *ops, size_t count)
{
	return count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	       ops[1].atom == DW_OP_plus_uconst;
}

static void read_frame(struct rules *rules, Dwarf_Frame *frame)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame) != REGISTER_PC ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count)
		return;
	rules->needs_fp = ops[0].atom == DW_OP_bregx && ops[0].number == REGISTER_FP;
	rules->is_plain = count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < REGISTERS;
	rules->cfa_register = ops[0].number;
	rules->cfa_offset = ops[0].number2;
	add_expression(rules, ops, count, YIELDS_CFA);
	/* A register without a rule is taken to be unchanged. */
	for (int i = 0; i < REGISTERS; i++) {
		if (dwarf_frame_register(frame, i, room, &ops, &count))
			continue;
		rules->is_outermost |= !count && i == REGISTER_PC;
		if (!count)
			continue;
		add_expression(rules, ops, count, i);
		rules->is_plain &= is_offset(ops, count);
		rules->saved |= 1U << i;
		rules->offsets[i] = ops[count - 1].number;
	}
}

void rules_find(struct rules *rules, const struct module *module, uint64_t address)
{
	Dwarf_Frame *frame;

	*rules = (struct rules){ 0 };
	if (module->cfi && dwarf_cfi_addrframe(module->cfi, address, &frame) == 0) {
		read_frame(rules, frame);
		free(frame);
	}
}

bool stack_read(const struct stack *stack, uint64_t address, uint64_t *value)
{
	if (stack->size < sizeof(*value) || address - stack->start > stack->size - sizeof(*value))
		return false;
	memcpy(value, stack->bytes + (address - stack->start), sizeof(*value));
	return true;
}

static void push(struct machine *machine, uint64_t value)
{
	machine->failed |= machine->depth == MAX_OPERANDS;
	if (!machine->failed)
		machine->operands[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= !machine->depth;
	return machine->failed ? 0 : machine->operands[--machine->depth];
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (number < REGISTERS && machine->registers->known >> number & 1)
		push(machine, machine->registers->values[number] + offset);
	else
		machine->failed = true;
}

static void push_loaded(struct machine *machine, uint64_t address)
{
	uint64_t value = 0;

	machine->failed |= !stack_read(machine->stack, address, &value);
	push(machine, value);
}

static void combine(struct machine *machine, uint8_t code)
{
	uint64_t b = pop(machine), a = pop(machine);

	if (code == DW_OP_plus)
		push(machine, a + b);
	else if (code == DW_OP_minus)
		push(machine, a - b);
	else if (code == DW_OP_mul)
		push(machine, a * b);
	else if (code == DW_OP_and)
		push(machine, a & b);
	else if (code == DW_OP_shl)
		push(machine, a << (b & 63));
	else if (code == DW_OP_ge)
		push(machine, (int64_t)a >= (int64_t)b);
	else
		machine->failed = true;
}

/* These cover compilers' frames, realigned stacks, the PLT and signal frames. */
static void operate(struct machine *machine, const struct operation *op)
{
	switch (op->code) {
	case DW_OP_call_frame_cfa:
		push(machine, machine->cfa);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + op->first);
		break;
	case DW_OP_bregx:
		push_register(machine, op->first, op->second);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, op->code - DW_OP_breg0, op->first);
		break;
	case DW_OP_regx:
		push_register(machine, op->first, 0);
		machine->is_value = true;
		break;
	case DW_OP_stack_value:
		machine->is_value = true;
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, op->code - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, op->first);
		break;
	case DW_OP_deref:
		push_loaded(machine, pop(machine));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	default:
		combine(machine, op->code);
	}
}

static inline void restore(struct registers *caller, unsigned int number, const struct stack *stack,
			   uint64_t address)
{
	if (stack_read(stack, address, &caller->values[number]))
		caller->known |= 1U << number;
	/* In an epilogue the rule outlives the pop, which has put the value back already. */
	else if (address >= stack->start || number == REGISTER_PC)
		caller->known &= ~(1U << number);
}

static void take_register(struct machine *machine, struct registers *caller, unsigned int number)
{
	uint64_t result = pop(machine);

	if (machine->failed) {
		caller->known &= ~(1U << number);
	} else if (machine->is_value) {
		caller->values[number] = result;
		caller->known |= 1U << number;
	} else {
		restore(caller, number, machine->stack, result);
	}
}

static bool interpret(const struct rules *rules, struct registers *registers,
		      const struct stack *stack)
{
	struct machine machine = { .registers = registers, .stack = stack };
	struct registers caller = *registers;

	caller.known &= ~(1U << REGISTER_PC);
	for (uint32_t i = 0; i < rules->length; i++) {
		const struct operation *op = &rules->program[i];

		if (op->code) {
			operate(&machine, op);
			continue;
		}
		if (op->first == YIELDS_CFA) {
			caller.values[REGISTER_SP] = machine.cfa = pop(&machine);
			if (machine.failed)
				return false;
		} else {
			take_register(&machine, &caller, op->first);
		}
		machine.depth = 0;
		machine.is_value = machine.failed = false;
	}
	if (!(caller.known >> REGISTER_PC & 1))
		return false;
	*registers = caller;
	return true;
}

bool rules_apply(const struct rules *rules, struct registers *registers, const struct stack *stack)
{
	uint64_t cfa;

	if (!rules->is_plain)
		return interpret(rules, registers, stack);
	if (!(registers->known >> rules->cfa_register & 1))
		return false;
	cfa = registers->values[rules->cfa_register] + rules->cfa_offset;
	registers->values[REGISTER_SP] = cfa;
	for (uint32_t left = rules->saved; left; left &= left - 1)
		restore(registers, __builtin_ctz(left), stack,
			cfa + rules->offsets[__builtin_ctz(left)]);
	return (registers->known & rules->saved) >> REGISTER_PC & 1;
}
