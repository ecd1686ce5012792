// SPDX-License-Identifier: MIT
#include "common/json_value.h"

#include <stdlib.h>

#include "common/escape.h"

json_t *json_any_string(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();
	struct text quoted = { 0 };

	if (string)
		return string;
	escape_json(&quoted, text);
	string = json_loads(text_string(&quoted), JSON_DECODE_ANY, NULL);
	text_free(&quoted);
	return string;
}

void json_append_line(struct text *out, const json_t *value)
{
	char *line = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));

	if (line)
		text_printf(out, "%s\n", line);
	else
		out->failed = true;
	free(line);
}
