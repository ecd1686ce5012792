// SPDX-License-Identifier: MIT
/* Notes which sources a value came from, for "asimov run". */
#include "runtime.h"

#define TRACE_SIZE 2048

bool rt_is_traced(const struct asimov_context *c)
{
	return c->instance->inspection && c->instance->inspection->origins;
}

char *rt_new_trace(struct asimov_context *c)
{
	char *trace = rt_allocate(c, TRACE_SIZE);

	*trace = '\0';
	return trace;
}

void rt_trace(struct asimov_context *c, const char *name, size_t length)
{
	char *line;

	for (line = c->trace; *line; line = strchr(line, '\n') + 1)
		if (!strncmp(line, name, length) && line[length] == '\n')
			return;
	if (line + length + sizeof("\n") <= c->trace + TRACE_SIZE)
		memcpy(mempcpy(line, name, length), "\n", sizeof("\n"));
}
