/* SPDX-License-Identifier: MIT */
#ifndef ASIMOV_ABI_TEXT_H
#define ASIMOV_ABI_TEXT_H

#include <stdint.h>

/* The text of abi.h, which opens every generated module. */
extern const char asimov_abi_text[];

uint32_t asimov_abi_hash(void);

#endif
