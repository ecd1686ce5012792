// SPDX-License-Identifier: MIT
#include "atrace/instrument/dry_run.h"

#include <inttypes.h>

#include "atrace/instrument/loadable.h"
#include "common/command.h"
#include "common/escape.h"
#include "common/log.h"

static void append_verdict(struct text *out, const struct choice *choice, enum verdict verdict,
			   const struct plan_function *function)
{
	if (verdict == NOT_INCLUDED)
		text_append(out, "  (matches no --include)");
	else if (verdict == EXCLUDED)
		text_append(out, "  (matches --exclude)");
	else if (verdict == TOO_SMALL)
		text_printf(out, "  (under %" PRId64 " instructions)",
			    choice_min_instructions(choice));
	else if (verdict == NOT_ELIGIBLE)
		text_printf(out, "  (%s)", refusal_text(function->refusal));
}

/* Not a table: one C++ name can be wider than any screen, and would widen every line. */
static void list_functions(struct text *out, const struct choice *choice,
			   const struct loadable *module)
{
	size_t eligible = 0, chosen = 0, loops = 0;
	struct text lines = { 0 }, name = { 0 };

	vector_for_each(function, &module->plan.functions) {
		enum verdict verdict =
			choice_of_function(choice, &module->binary, module->name, function);

		eligible += !function->refusal;
		chosen += verdict == CHOSEN;
		loops += verdict == CHOSEN ? function->loops.count : 0;
		text_printf(&lines, "  %-6s %#10x %12u  ", verdict == CHOSEN ? "yes" : "no",
			    function->address, function->instructions);
		if (choice->with_loops)
			text_printf(&lines, "%5u  ", function->loops.count);
		text_clear(&name);
		append_function_name(&name, function_symbol(&module->binary, function->address),
				     module->name, function->address);
		escape_terminal(&lines, whole_text(&name));
		append_verdict(&lines, choice, verdict, function);
		text_append_char(&lines, '\n');
	}
	text_printf(out, "%zu functions, %zu eligible, %zu chosen", module->plan.functions.count,
		    eligible, chosen);
	if (choice->with_loops)
		text_printf(out, " with %zu loops", loops);
	text_printf(out, "\n  CHOSEN    ADDRESS INSTRUCTIONS  %sFUNCTION\n",
		    choice->with_loops ? "LOOPS  " : "");
	text_append_text(out, &lines);
	text_free(&name);
	text_free(&lines);
}

static int list_module(const struct choice *choice, const struct loadable_file *file)
{
	struct text out = { 0 };
	struct loadable module;
	const char *problem = loadable_open_path(&module, file->path, file->name);
	int status;

	problem = problem ?: loadable_plan(&module, choice);
	escape_terminal(&out, file->name);
	text_append(&out, ": ");
	if (problem)
		text_printf(&out, "left alone: %s\n", problem);
	else
		list_functions(&out, choice, &module);
	status = print_text(&out);
	text_free(&out);
	loadable_close(&module);
	return status;
}

int dry_run(const struct choice *choice, const char *command, pid_t pid)
{
	char *path = command ? program_path(command) : NULL;
	loadable_files files = { 0 };
	int status = 0;

	if (path) {
		loadables_of_program(&files, path);
	} else if (command) {
		log_error("cannot find the program %s", command);
		return EXIT_FAILURE;
	} else if ((status = loadables_of_process(&files, pid))) {
		log_error("cannot read the mappings of process %d: %s", pid, strerror(-status));
		return EXIT_FAILURE;
	}
	vector_for_each(file, &files)
		status = status ?: list_module(choice, file);
	loadable_files_free(&files);
	free(path);
	return status;
}
