// SPDX-License-Identifier: MIT
#include "common/decimal.h"

#define MAX_DIGITS 20

void decimal_append(struct text *text, int64_t value, int exponent)
{
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	char buffer[MAX_DIGITS];
	char *digits = buffer + MAX_DIGITS;
	int count, whole;

	if (!value) {
		text_append_char(text, '0');
		return;
	}
	if (value < 0)
		text_append_char(text, '-');

	for (; exponent < 0 && magnitude % 10 == 0; exponent++)
		magnitude /= 10;
	for (; magnitude; magnitude /= 10)
		*--digits = (char)('0' + magnitude % 10);
	count = (int)(buffer + MAX_DIGITS - digits);
	whole = count + exponent;

	if (exponent >= 0) {
		text_append_bytes(text, digits, count);
		if (exponent)
			text_append_repeated(text, '0', exponent);
	} else if (whole > 0) {
		text_append_bytes(text, digits, whole);
		text_append_char(text, '.');
		text_append_bytes(text, digits + whole, -exponent);
	} else {
		text_append(text, "0.");
		text_append_repeated(text, '0', -whole);
		text_append_bytes(text, digits, count);
	}
}
