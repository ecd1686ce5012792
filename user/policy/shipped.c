// SPDX-License-Identifier: MIT
/* Built in, so that an agent has a policy wherever it is run from. */
__asm__(".pushsection .rodata\n"
	".globl policy_shipped\n"
	"policy_shipped:\n"
	".incbin \"user/policy/policy.conf\"\n"
	".byte 0\n"
	".popsection");
