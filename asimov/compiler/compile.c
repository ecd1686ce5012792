// SPDX-License-Identifier: MIT
/* Runs the passes in order. */
#include "compile.h"

#define MAX_DEVICES 32

static struct program *compile_devices(const struct node *file)
{
	struct program *first = NULL, **link = &first;
	unsigned int count = 0;

	for_each(statement, file) {
		if (statement->kind != N_DEVICE)
			continue;
		if (++count > MAX_DEVICES)
			fatal_at(statement->at, "a spec has at most %d devices", MAX_DEVICES);
		for_each(earlier, first)
			if (same(earlier->device->text, statement->text))
				error_at(statement->at, "there is already a device of this name");
		check_public_name(statement->text, statement->at);
		program = NEW(struct program);
		program->device = statement;
		collect(file);
		check_program();
		*link = program;
		link = &program->next;
	}
	return first;
}

static struct program *run_passes(const struct compilation *job)
{
	const struct node *file =
		job->text ? load_text(job->path, job->text, job->length) : load_file(job->path);
	struct program *programs;

	/* What a syntax error dropped would only be reported again as undefined. */
	if (diagnostics.count)
		return NULL;
	programs = compile_devices(file);
	if (!programs) {
		error_at((struct span){ .source = &(struct source){ .path = job->path } },
			 "there is no device in this spec");
		hint("start one with a line such as: device example:");
	}
	return diagnostics.count ? NULL : programs;
}

struct program *compile(const struct compilation *job)
{
	arena_reset();
	diagnostics_reset(job->errors);
	if (!setjmp(diagnostics.stop))
		return run_passes(job);
	lexer_stop();
	return NULL;
}
