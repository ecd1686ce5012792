/* SPDX-License-Identifier: MIT */
#ifndef COMMON_UTF8_H
#define COMMON_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Returns the length of the character that opens @string, or 0 if it is not UTF-8. */
size_t utf8_decode(const char *string, uint32_t *code);

/* Terminal columns that @string fills. It must hold no control character. */
size_t utf8_width(const char *string);

#endif
