/* SPDX-License-Identifier: MIT */
#ifndef COMMON_DECIMAL_H
#define COMMON_DECIMAL_H

#include <stdint.h>

#include "common/text.h"

/*
 * Appends @value * 10^@exponent exactly, in the shortest form with no exponent:
 * 41045000 and -6 give "41.045". JSON and Prometheus both accept it.
 */
void decimal_append(struct text *text, int64_t value, int exponent);

#endif
