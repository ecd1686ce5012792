// SPDX-License-Identifier: MIT
#include "atrace/instrument/decode.h"

#include <Zydis/Zydis.h>

static ZydisDecoder decoder;

static void __attribute__((constructor)) start_decoder(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static bool names_stack_pointer(const ZydisDecodedInstruction *in)
{
	if (in->raw.rex.B || in->raw.modrm.rm != 4)
		return false;
	return in->raw.modrm.mod == 3 || in->raw.sib.base == 4;
}

static void classify(const ZydisDecodedInstruction *in, struct decoded *out)
{
	bool is_direct = out->use == OPERAND_BRANCH;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		out->kind = INSN_FILLER;
		break;
	case ZYDIS_MNEMONIC_CALL:
		out->kind = is_direct ? INSN_CALL : INSN_CALL_INDIRECT;
		out->detail = in->raw.modrm.offset;
		/* A moved call pushes before it reads its operand. */
		out->is_fixed |= !is_direct && names_stack_pointer(in);
		break;
	case ZYDIS_MNEMONIC_JMP:
		out->kind = is_direct ? INSN_JUMP : INSN_JUMP_INDIRECT;
		break;
	case ZYDIS_MNEMONIC_RET:
		out->kind = INSN_RETURN;
		break;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		out->kind = INSN_TRAP;
		out->is_fixed = true;
		break;
	case ZYDIS_MNEMONIC_INT3:
		/* Linkers pad with it; a program that means it goes on after it. */
		out->kind = INSN_FILLER;
		out->is_fixed = true;
		break;
	case ZYDIS_MNEMONIC_ENDBR64:
		out->is_landing = true;
		/* fallthrough */
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_SYSCALL:
		out->is_fixed = true;
		break;
	default:
		if (!is_direct)
			break;
		out->kind = INSN_BRANCH;
		out->detail = in->opcode & 0x0f;
		/* loop, jrcxz and xbegin have no long form with a condition code. */
		out->is_fixed |= (in->opcode & 0xf0) != 0x70 && (in->opcode & 0xf0) != 0x80;
	}
}

bool decode(const uint8_t *bytes, size_t left, uint32_t address, struct decoded *out)
{
	ZydisDecodedInstruction in;

	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, left, &in)))
		return false;
	*out = (struct decoded){
		.address = address,
		.length = in.length,
		.is_fixed = in.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR,
	};
	if (in.raw.imm[0].is_relative) {
		out->use = OPERAND_BRANCH;
		out->operand = address + in.length + in.raw.imm[0].value.s;
	} else if (in.attributes & ZYDIS_ATTRIB_HAS_MODRM && in.raw.modrm.mod == 0 &&
		   in.raw.modrm.rm == 5 && in.raw.disp.size == 32) {
		out->use = in.mnemonic == ZYDIS_MNEMONIC_LEA ? OPERAND_ADDRESS : OPERAND_MEMORY;
		out->operand = address + in.length + in.raw.disp.value;
		out->relative_at = in.raw.disp.offset;
		out->is_fixed |= in.address_width != 64;
	} else if (in.raw.imm[0].size >= 32 && in.raw.imm[0].value.u <= INT32_MAX) {
		out->use = OPERAND_CONSTANT;
		out->operand = in.raw.imm[0].value.u;
	}
	classify(&in, out);
	return true;
}

static ZydisRegister whole_register(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return ZYDIS_REGISTER_NONE;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
}

static enum jump_origin origin_of_load(const ZydisDecodedOperand *operand, uint32_t *table)
{
	if (operand->mem.index == ZYDIS_REGISTER_NONE)
		return ORIGIN_FIELD;
	*table = operand->mem.disp.value;
	return operand->mem.base == ZYDIS_REGISTER_NONE ? ORIGIN_TABLE : ORIGIN_UNKNOWN;
}

enum jump_origin decode_jump_origin(const struct binary *binary, const uint32_t *addresses,
				    size_t count, uint32_t *table)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisRegister wanted = ZYDIS_REGISTER_NONE;
	ZydisDecodedInstruction in;

	for (size_t i = 0; i < count; i++) {
		size_t left;
		const uint8_t *bytes = binary_at(binary, addresses[i], &left);
		const ZydisDecodedOperand *source = &operands[i > 0];

		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, left, &in, operands)))
			break;
		if (i > 0 && (!in.operand_count || whole_register(&operands[0]) != wanted ||
			      !(operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)))
			continue;
		if (in.mnemonic == ZYDIS_MNEMONIC_ADD || in.mnemonic == ZYDIS_MNEMONIC_SUB ||
		    (in.mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index != ZYDIS_REGISTER_NONE))
			return ORIGIN_SUM;
		if (i > 0 && in.mnemonic != ZYDIS_MNEMONIC_MOV)
			break;
		if (source->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return origin_of_load(source, table);
		wanted = whole_register(source);
		if (wanted == ZYDIS_REGISTER_NONE)
			break;
	}
	return ORIGIN_UNKNOWN;
}
