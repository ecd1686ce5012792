/* SPDX-License-Identifier: MIT */
/*
 * Calls a function of unknown signature and regains control when it ends.
 *
 * Arguments on the stack must stay where they are, so the stub can have no frame there. It takes
 * the caller's return address off the stack, which lets its own take that place, and keeps it in
 * %r14. %r15 points to a struct call with the caller's values of both. The unwind table says so,
 * and therefore exceptions, cancellation and backtraces pass. Nothing depends on the order in which
 * calls end, and therefore longjmp() and fibers work too.
 *
 * Stubs may run before this library is relocated, and use no relocated data until symbols_ready.
 */
#include "atrace/hooks/symbols/table.h"

/* SSE, AVX and the upper halves of ZMM0-15: all that can hold an argument or a result. */
#define VECTOR_STATE 0x46
#define VECTOR_STATE_SIZE 1664
#define XSAVE_HEADER 512
#define SAVED_R11 -8

#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_minus 0x1c
#define DW_OP_lit8 0x38
#define DW_OP_breg15 0x7f
#define DW_EH_PE_pcrel_sdata4 0x1b

/* Calls @function with %r11, which takes its result unless that is NULL. ZF says if it is. */
.macro call_keeping_registers function
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	.irp	register, r11, rax, rdi, rsi, rdx, rcx, r8, r9, r10
	push	%\register
	.endr
	sub	$VECTOR_STATE_SIZE, %rsp
	and	$-64, %rsp
	cmpb	$0, symbols_have_xsave(%rip)
	jne	1f
	fxsave	(%rsp)
	jmp	2f
1:	xor	%edx, %edx
	.irp	offset, 0, 8, 16, 24, 32, 40, 48, 56
	mov	%rdx, XSAVE_HEADER + \offset(%rsp)
	.endr
	mov	$VECTOR_STATE, %eax
	xsave	(%rsp)

2:	mov	%r11, %rdi
	call	\function
	mov	%rax, %r11

	cmpb	$0, symbols_have_xsave(%rip)
	jne	3f
	fxrstor	(%rsp)
	jmp	4f
3:	xor	%edx, %edx
	mov	$VECTOR_STATE, %eax
	xrstor	(%rsp)
4:	test	%r11, %r11
	cmovz	SAVED_R11(%rbp), %r11
	lea	-9 * 8(%rbp), %rsp
	.irp	register, r10, r9, r8, rcx, rdx, rsi, rdi, rax
	pop	%\register
	.endr
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
.endm

.macro cfi_registers_in_call
	.cfi_escape DW_CFA_expression, 14, 2, DW_OP_breg15, CALL_R14
	.cfi_escape DW_CFA_expression, 15, 2, DW_OP_breg15, CALL_R15
.endm

/* GCC's unwinder tells frames apart by their CFA, so ours claims 8 bytes more than it has. */
.macro cfi_empty_frame
	.cfi_def_cfa %rsp, 8
	.cfi_escape DW_CFA_val_expression, 7, 2, DW_OP_lit8, DW_OP_minus
	.cfi_register %rip, %r14
.endm

/* Leaves the struct call in %r11. */
.macro give_registers_back
	mov	CALL_R14(%r15), %r14
	.cfi_restore %r14
	mov	%r15, %r11
	mov	CALL_R15(%r15), %r15
	.cfi_restore %r15
.endm

.macro begin name
	.balign	STUB_SIZE
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size	\name, . - \name
.endm

/* A stub for each slot, which passes the slot in %r11. */
.macro stubs name, handler
	.globl	\name
	begin	\name
	.set	slot, 0
	.rept	SYMBOL_SLOTS
	lea	symbols + slot * SYMBOL_SIZE(%rip), %r11
	jmp	\handler
	.balign	STUB_SIZE
	.set	slot, slot + 1
	.endr
	end	\name
.endm

	.text
	stubs	atrace_symbol_stubs, atrace_traced_call
	stubs	atrace_symbol_resolvers, resolve

/* Stands in for the resolver of an indirect function. */
	begin	resolve
	push	%r11
	.cfi_adjust_cfa_offset 8
	call	*SYMBOL_RESOLVER(%r11)
	pop	%r11
	.cfi_adjust_cfa_offset -8
	mov	%rax, SYMBOL_TARGET(%r11)
	test	%rax, %rax
	cmovnz	SYMBOL_STUB(%r11), %rax
	ret
	end	resolve

	begin	atrace_traced_call
	.cfi_personality DW_EH_PE_pcrel_sdata4, symbol_personality
	cmpb	$0, symbols_ready(%rip)
	je	5f
	call_keeping_registers symbol_enter
	jnz	6f
5:	jmp	*SYMBOL_TARGET(%r11)

6:	mov	%r14, CALL_R14(%r11)
	mov	%r15, CALL_R15(%r11)
	mov	%r11, %r15
	cfi_registers_in_call
	pop	%r14
	cfi_empty_frame
	call	*CALL_TARGET(%r15)
	.globl	symbol_returned
	.hidden	symbol_returned
symbol_returned:
	push	%r14
	.cfi_restore %rsp
	.cfi_offset %rip, -8
	give_registers_back
	call_keeping_registers symbol_leave
	ret
	end	atrace_traced_call

/* The landing pad, with the exception in %rax. Its CFA is the one that the search phase saw. */
	.globl	symbol_unwound
	.hidden	symbol_unwound
	begin	symbol_unwound
	cfi_registers_in_call
	cfi_empty_frame
	push	%r14
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rip, -16
	give_registers_back
	push	%rax
	.cfi_adjust_cfa_offset 8
	mov	%r11, %rdi
	call	symbol_leave
	mov	(%rsp), %rdi
	call	_Unwind_Resume@PLT
	ud2
	end	symbol_unwound

	.section .note.GNU-stack, "", @progbits
