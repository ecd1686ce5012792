/* SPDX-License-Identifier: MIT */
/*
 * A trampoline steps over the red zone, pushes a cell's tag and calls here. All registers are kept,
 * since a compiler that sees both sides of a call relies on any that the callee leaves alone; and
 * the flags, which are live at the edge of a loop. The steps are those in runtime/runtime.h.
 */
#define HEAD	0
#define LIMIT	8
#define CELLS	16
#define MASK	24

#define RED_ZONE 128
/* From the stack pointer, after `enter_probe`. */
#define TAG		48
#define PROGRAM_STACK	(TAG + 8 + RED_ZONE)

.macro function name
	.globl	\name
	.hidden	\name
	.type	\name, @function
	.p2align 6
\name:
	.cfi_startproc
	endbr64
.endm

.macro end name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro save register
	push	\register
	.cfi_adjust_cfa_offset 8
.endm

.macro restore register
	pop	\register
	.cfi_adjust_cfa_offset -8
.endm

.macro enter_probe
	save	%rax
	save	%rcx
	save	%rdx
	save	%rsi
	lahf				/* pushf and popf take ten times as long */
	seto	%al
	save	%rax
.endm

.macro leave_probe
	.cfi_remember_state
	restore	%rax
	add	$0x7f, %al
	sahf
	restore	%rsi
	restore	%rdx
	restore	%rcx
	restore	%rax
	ret	$8 + RED_ZONE
	.cfi_restore_state
.endm

	.text

/* Calls the C function in %rax with %rcx and %rsi. Keeps what `enter_probe` does not save. */
function call_c
	save	%rbp
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	push	%rdi
	push	%r8
	push	%r9
	push	%r10
	push	%r11
	pushf
	cld
	and	$-16, %rsp
	mov	%rcx, %rdi
	call	*%rax
	lea	-48(%rbp), %rsp
	popf
	pop	%r11
	pop	%r10
	pop	%r9
	pop	%r8
	pop	%rdi
	pop	%rbp
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
end call_c

function probe_plain
	enter_probe
	mov	atrace_rt_thread@gottpoff(%rip), %rsi
	cmpb	$0, fork_witness(%rip)
	je	3f
	mov	%fs:HEAD(%rsi), %rcx
	cmp	%fs:LIMIT(%rsi), %rcx
	jae	3f
1:	mov	$16, %ecx
	xadd	%rcx, %fs:HEAD(%rsi)
	and	%fs:MASK(%rsi), %rcx
	add	%fs:CELLS(%rsi), %rcx
	rdtsc
	mov	%eax, (%rcx)
	mov	%edx, 4(%rcx)
	lea	PROGRAM_STACK(%rsp), %eax
	mov	%eax, 12(%rcx)
	mov	TAG(%rsp), %eax
	mov	%eax, 8(%rcx)
2:	leave_probe
3:	lea	probe_has_room(%rip), %rax
	call	call_c
	mov	atrace_rt_thread@gottpoff(%rip), %rsi
	test	%al, %al
	jnz	1b
	jmp	2b
end probe_plain

function probe_measuring
	enter_probe
	mov	TAG(%rsp), %ecx
	lea	PROGRAM_STACK(%rsp), %esi
	lea	measure_and_record(%rip), %rax
	call	call_c
	leave_probe
end probe_measuring

function probe_fire
	lea	-RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset RED_ZONE
	save	%rsi
	call	*%rdi
	.cfi_def_cfa_offset 8
	ret
end probe_fire

	.section .note.GNU-stack, "", @progbits
