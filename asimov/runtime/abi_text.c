// SPDX-License-Identifier: MIT
#include "abi_text.h"

#include "runtime.h"

__asm__(".pushsection .rodata.asimov_abi_text, \"a\"\n"
	".global asimov_abi_text\n"
	".hidden asimov_abi_text\n"
	"asimov_abi_text:\n"
	".incbin \"asimov/runtime/abi.h\"\n"
	".byte 0\n"
	".popsection\n");

uint32_t asimov_abi_hash(void)
{
	return rt_hash(asimov_abi_text, strlen(asimov_abi_text));
}
