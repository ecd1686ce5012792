/* SPDX-License-Identifier: MIT */
/* Code that compilers seldom make. Nothing pads these functions. Each takes a number and gives one. */
.macro function name
	.globl	\name
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size	\name, . - \name
.endm

	.text

/* These must be instrumented. */

function jumps_to_its_entry
	dec	%edi
	jg	jumps_to_its_entry
	mov	$11, %eax
	ret
end jumps_to_its_entry

function jumps_into_its_prologue
	xor	%eax, %eax
1:	add	%edi, %eax
	dec	%edi
	jg	1b
	lea	1(%rax), %rax
	ret
end jumps_into_its_prologue

function callee
	lea	100(%rdi), %rax
	nopl	(%rax)
	ret
end callee

function branches_to_another
	test	$1, %dil
	jnz	callee
	mov	$2, %eax
	ret
end branches_to_another

function gives_return_address
	mov	(%rsp), %rax
	nopl	(%rax)
	ret
end gives_return_address

/* Each gives how far from its start the call returned to. */
function calls_at_once
	push	%rbx
	.cfi_adjust_cfa_offset 8
	call	gives_return_address
	lea	calls_at_once(%rip), %rdx
	sub	%rdx, %rax
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
end calls_at_once

function calls_through_memory
	push	%rbx
	.cfi_adjust_cfa_offset 8
	call	*pointer(%rip)
	lea	calls_through_memory(%rip), %rdx
	sub	%rdx, %rax
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
end calls_through_memory

/* Two bytes lie between the call's return and the end. */
function needs_a_short_jump
	push	%rbx
	.cfi_adjust_cfa_offset 8
	mov	%rdi, %rbx
	lea	1000(%rbx), %rdi
	lea	1000(%rdi), %rdi
	lea	1000(%rdi), %rdi
	call	callee
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
end needs_a_short_jump

function compares_near_its_data
	cmpl	$7, seven(%rip)
	sete	%al
	movzbl	%al, %eax
	addl	seven(%rip), %eax
	ret
end compares_near_its_data

/* The carry and the red zone are both live at the edges of the loop. */
function keeps_flags_and_red_zone
	mov	%rdi, -120(%rsp)
	mov	$4, %ecx
	mov	$-1, %rax
	stc
1:	adc	$0, %rax
	not	%rax
	dec	%ecx
	jnz	1b
	adc	-120(%rsp), %rax
	ret
end keeps_flags_and_red_zone

/* As a compiler does when it knows which registers the callee changes. */
function trusts_its_callee
	.irp	register, rcx, rdx, rsi, r8, r9, r10, r11
	lea	1(%rdi), %\register
	.endr
	call	callee
	.irp	register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	lea	(%\register, %rax, 2), %rax
	.endr
	ret
end trusts_its_callee

/* These must be left alone. */

function is_too_short
	mov	%edi, %eax
	ret
end is_too_short

function has_a_visitor
	inc	%edi
1:	lea	5(%rdi), %eax
	nopl	(%rax, %rax)
	ret
end has_a_visitor

function jumps_into_a_prologue
	add	$1000, %edi
	jmp	1b
end jumps_into_a_prologue

function runs_on
	add	$1000, %edi
end runs_on

function holds_data
	mov	1f(%rip), %eax
	ret
1:	.byte	0x90, 0x90, 0x90, 0xc3, 0x90, 0x90, 0x90, 0xc3
end holds_data

function computes_a_jump
	and	$1, %edi
	lea	1f(%rip), %rax
	lea	(%rax, %rdi, 2), %rax
	jmp	*%rax
1:	inc	%edi
	lea	4(%rdi), %eax
	ret
end computes_a_jump

function skips_a_prefix
	test	$1, %edi
	jz	1f
	lock
1:	incl	counter(%rip)
	mov	counter(%rip), %eax
	ret
end skips_a_prefix

	.globl	has_no_frame
	.type	has_no_frame, @function
has_no_frame:
	lea	1000(%rdi), %eax
	ret
	.size	has_no_frame, . - has_no_frame

	.data
	.globl	awkward_functions
	.balign	8
awkward_functions:
	.quad	jumps_to_its_entry
	.quad	jumps_into_its_prologue
	.quad	branches_to_another
	.quad	calls_at_once
	.quad	calls_through_memory
	.quad	needs_a_short_jump
	.quad	compares_near_its_data
	.quad	keeps_flags_and_red_zone
	.quad	trusts_its_callee
	.quad	is_too_short
	.quad	has_a_visitor
	.quad	jumps_into_a_prologue
	.quad	runs_on
	.quad	holds_data
	.quad	computes_a_jump
	.quad	skips_a_prefix
	.quad	has_no_frame
	.quad	0
pointer: .quad	gives_return_address
seven:	.long	7
counter: .long	0

	.section .note.GNU-stack, "", @progbits
