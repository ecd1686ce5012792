// SPDX-License-Identifier: MIT
#include "common/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

size_t utf8_decode(const char *string, uint32_t *code)
{
	static const uint32_t least_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)string;
	size_t length;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least_code[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Our programs stay in the C locale, where wcwidth() knows only ASCII. */
static size_t character_width(uint32_t code)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	locale_t previous;
	int width;

	pthread_once(&once, load_utf8_locale);
	previous = uselocale(utf8_locale);
	width = wcwidth((wchar_t)code);
	uselocale(previous);
	return width < 0 ? 1 : width;
}

size_t utf8_width(const char *string)
{
	size_t width = 0;

	while (*string) {
		uint32_t code;
		size_t length = utf8_decode(string, &code);

		width += length > 1 ? character_width(code) : 1;
		string += length ? length : 1;
	}
	return width;
}
