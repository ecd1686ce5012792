// SPDX-License-Identifier: MIT
/* Taking the text of drivers apart. Nothing here depends on the locale. */
#include <stdio.h>

#include "runtime.h"
#include "source.h"

#define MAX_DIGITS 40
#define QUOTE_LENGTH 24
#define QUOTE_ROWS 256
#define QUOTES_PER_ROW 4

static bool is_blank(char letter)
{
	return letter == ' ' || (letter >= '\t' && letter <= '\r') || !letter;
}

static int digit_value(char letter)
{
	if (letter >= '0' && letter <= '9')
		return letter - '0';
	letter |= 0x20;
	return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : 16;
}

static size_t scan_digits(const char *text, size_t length, int base, long double *number)
{
	uint64_t quick = 0;
	size_t i = 0;

	/* Integers are faster, for as many digits as cannot overflow. */
	if (*number == 0) {
		for (; i < length && i < 15 && digit_value(text[i]) < base; i++)
			quick = quick * base + digit_value(text[i]);
		*number = (long double)(int64_t)quick;
	}
	for (; i < length && i < MAX_DIGITS && digit_value(text[i]) < base; i++)
		*number = *number * base + digit_value(text[i]);
	return i;
}

/* Reads -12, 3.5 or 0x1f from the start of @text. Returns its length, or 0. */
size_t rt_scan_number(const char *text, size_t length, struct asimov_value *number)
{
	size_t used = length && (*text == '-' || *text == '+'), digits, decimals = 0;
	long double total = 0;
	int base = 10;

	if (length > used + 2 && text[used] == '0' && (text[used + 1] | 0x20) == 'x' &&
	    digit_value(text[used + 2]) < 16) {
		base = 16;
		used += 2;
	}
	digits = scan_digits(text + used, length - used, base, &total);
	if (!digits)
		return 0;
	used += digits;
	if (base == 10 && used < length && text[used] == '.')
		decimals = scan_digits(text + used + 1, length - used - 1, base, &total);
	*number = rt_decimal(*text == '-' ? -total : total, -(int)decimals);
	return decimals ? used + 1 + decimals : used;
}

struct asimov_value rt_malformed(struct asimov_context *c, struct asimov_value text,
				 const char *problem, struct asimov_value object)
{
	return rt_missing(ASICMON_STATUS_ERROR, ASICMON_REASON_BAD_FORMAT, rt_origin(c, text),
			  problem, object);
}

struct asimov_value rt_trim(struct asimov_value text)
{
	while (text.length && is_blank(text.text[text.length - 1]))
		text.length--;
	while (text.length && is_blank(*text.text))
		text = rt_slice(text, 1, text.length - 1);
	return text;
}

/* Causes are kept for ever, so a file that keeps changing gets only its first few texts quoted. */
static bool may_quote(struct asimov_value origin, struct asimov_value text)
{
	static _Atomic uint32_t quoted[QUOTE_ROWS][QUOTES_PER_ROW];
	uint32_t source = rt_hash(origin.text, origin.length);
	uint32_t hash = rt_mix(source, rt_hash(text.text, text.length)) ?: 1;

	for (int i = 0; i < QUOTES_PER_ROW; i++) {
		uint32_t held = 0;

		if (atomic_compare_exchange_strong(&quoted[source % QUOTE_ROWS][i], &held, hash) ||
		    held == hash)
			return true;
	}
	return false;
}

__attribute__((cold)) static struct asimov_value not_a_number(struct asimov_context *c,
							      struct asimov_value text)
{
	char quote[QUOTE_LENGTH + sizeof(": \"...\"")];
	bool cut = text.length > QUOTE_LENGTH;

	snprintf(quote, sizeof(quote), ": \"%.*s%s\"", cut ? QUOTE_LENGTH : (int)text.length,
		 text.text, cut ? "..." : "");
	if (!may_quote(rt_origin(c, text), rt_string(quote)))
		quote[0] = '\0';
	return rt_malformed(c, text, "does not hold a number", rt_string(quote));
}

struct asimov_value rt_parse_number(struct asimov_context *c, struct asimov_value text)
{
	struct asimov_value number;

	text = rt_trim(text);
	if (!text.length)
		return rt_malformed(c, text, "is empty", rt_string(""));
	if (rt_scan_number(text.text, text.length, &number) != text.length)
		return not_a_number(c, text);
	number.time_ns = text.time_ns;
	number.identity = text.identity;
	return number;
}

RT_OP(to_number)
{
	if (arg[0].kind == ASIMOV_LIST)
		return rt_map(c, arg, rt_op_to_number);
	return arg[0].kind == ASIMOV_TEXT ? rt_parse_number(c, arg[0]) : arg[0];
}

RT_OP(first_number)
{
	struct asimov_value number;

	for (uint32_t i = 0; i < arg[0].length; i++)
		if (rt_scan_number(arg[0].text + i, arg[0].length - i, &number))
			return number;
	return not_a_number(c, arg[0]);
}

RT_OP(hex)
{
	struct asimov_value text = rt_trim(arg[0]);
	long double number = 0;

	if (text.length > 2 && text.text[0] == '0' && (text.text[1] | 0x20) == 'x')
		text = rt_slice(text, 2, text.length - 2);
	if (!text.length || scan_digits(text.text, text.length, 16, &number) != text.length)
		return rt_malformed(c, text, "does not hold a hexadecimal number", rt_string(""));
	return rt_number(number);
}

RT_OP(unhex)
{
	char *bytes = rt_allocate(c, arg[0].length / 2);
	size_t count = 0;

	for (uint32_t i = 0; i < arg[0].length; i++) {
		const char *pair = arg[0].text + i;

		if (is_blank(*pair))
			continue;
		if (++i == arg[0].length || digit_value(pair[0]) > 15 || digit_value(pair[1]) > 15)
			return rt_malformed(c, arg[0], "is not pairs of hexadecimal digits",
					    rt_string(""));
		bytes[count++] = (char)(digit_value(pair[0]) << 4 | digit_value(pair[1]));
	}
	return rt_text(bytes, count);
}

RT_OP(to_text)
{
	enum {
		SIZE = 48
	};
	char *text;
	uint64_t whole;

	if (arg[0].kind == ASIMOV_TEXT)
		return arg[0];
	text = rt_allocate(c, SIZE);
	if (rt_to_unsigned(arg[0], &whole)) {
		char *digit = text + SIZE;

		do
			*--digit = (char)('0' + whole % 10);
		while (whole /= 10);
		return rt_text(digit, text + SIZE - digit);
	}
	return rt_text(text, snprintf(text, SIZE, "%.18Lg", rt_real(arg[0])));
}

RT_OP(concatenate)
{
	return rt_join(c, arg[0], arg[1]);
}

/* Takes what comes before @separator off @rest, and the separator too. */
static struct asimov_value take_until(struct asimov_value *rest, char separator)
{
	const char *end = memchr(rest->text, separator, rest->length);
	struct asimov_value part = rt_slice(*rest, 0, end ? end - rest->text : rest->length);
	size_t taken = part.length + !!end;

	*rest = rt_slice(*rest, taken, rest->length - taken);
	return part;
}

bool rt_next_line(struct asimov_value *rest, struct asimov_value *line)
{
	if (!rest->length)
		return false;
	*line = rt_trim(take_until(rest, '\n'));
	return true;
}

/* A key ends at the first ':' or '=', or failing that at the last blank. */
static size_t key_length(struct asimov_value line)
{
	size_t length = line.length;

	for (uint32_t i = 0; i < line.length; i++) {
		if (line.text[i] == ':' || line.text[i] == '=')
			return i;
		if (is_blank(line.text[i]))
			length = i;
	}
	return length;
}

bool rt_find_field(struct asimov_value rest, struct asimov_value key, struct asimov_value *value)
{
	struct asimov_value line;

	while (rt_next_line(&rest, &line)) {
		size_t length;

		if (line.length <= key.length || memcmp(line.text, key.text, key.length) != 0)
			continue;
		length = key_length(line);
		if (length == line.length ||
		    rt_trim(rt_slice(line, 0, length)).length != key.length)
			continue;
		*value = rt_trim(rt_slice(line, length + 1, line.length - length - 1));
		return true;
	}
	return false;
}

RT_OP(field)
{
	struct asimov_value value;

	if (rt_find_field(arg[0], arg[1], &value))
		return value;
	return rt_missing(ASICMON_STATUS_UNSUPPORTED, ASICMON_REASON_NOT_OFFERED,
			  rt_origin(c, arg[0]), "has no field ", arg[1]);
}

RT_OP(in_table)
{
	struct asimov_value value;

	return rt_number(rt_find_field(arg[1], arg[0], &value));
}

RT_OP(in_text)
{
	return rt_number(memmem(arg[1].text, arg[1].length, arg[0].text, arg[0].length) != NULL);
}

/* Of "1: 800Mhz *", the middle. */
RT_OP(starred)
{
	struct asimov_value rest = rt_op_text(c, arg), line;

	if (rt_is_missing(rest))
		return rest;
	while (rt_next_line(&rest, &line)) {
		if (!line.length || line.text[line.length - 1] != '*')
			continue;
		line.length--;
		if (memchr(line.text, ':', line.length))
			take_until(&line, ':');
		return rt_trim(line);
	}
	return rt_fail(ASICMON_STATUS_UNSUPPORTED, arg[0], "marks no line with a star");
}

static size_t count_parts(struct asimov_value text, char separator)
{
	size_t count = 1;

	for (uint32_t i = 0; i < text.length; i++)
		count += separator == ' ' ? is_blank(text.text[i]) : text.text[i] == separator;
	return count;
}

static struct asimov_value take_word(struct asimov_value *rest)
{
	struct asimov_value word = *rest;

	for (word.length = 0; word.length < rest->length && !is_blank(word.text[word.length]);)
		word.length++;
	*rest = rt_trim(rt_slice(*rest, word.length, rest->length - word.length));
	return word;
}

/* A space stands for any run of blanks. A separator at the very end adds no item. */
struct asimov_value rt_split(struct asimov_context *c, struct asimov_value text, char separator)
{
	struct asimov_value *items = rt_new_items(c, count_parts(text, separator));
	uint32_t count;

	for (count = 0; text.length; count++) {
		items[count] = separator == ' ' ? take_word(&text) : take_until(&text, separator);
		if (separator)
			items[count] = rt_trim(items[count]);
		items[count].identity = rt_mix(text.identity, count);
	}
	return rt_list(items, count);
}

RT_OP(split)
{
	if (arg[1].length != 1)
		return rt_error(ASICMON_REASON_BAD_FORMAT, "a separator must be one character");
	return rt_split(c, rt_trim(arg[0]), arg[1].text[0]);
}

RT_OP(lines)
{
	return rt_split(c, rt_trim(arg[0]), '\n');
}

RT_OP(basename)
{
	const char *slash = memrchr(arg[0].text, '/', arg[0].length);
	size_t start = slash ? slash + 1 - arg[0].text : 0;

	return rt_slice(arg[0], start, arg[0].length - start);
}

RT_OP(dirname)
{
	const char *slash = memrchr(arg[0].text, '/', arg[0].length);

	return slash ? rt_slice(arg[0], 0, slash - arg[0].text) : rt_string(".");
}

RT_OP(lower)
{
	struct asimov_value result = arg[0];
	char *text = rt_allocate(c, result.length);

	for (uint32_t i = 0; i < result.length; i++) {
		char letter = result.text[i];

		text[i] = (char)(letter >= 'A' && letter <= 'Z' ? letter | 0x20 : letter);
	}
	result.text = text;
	return result;
}
