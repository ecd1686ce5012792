// SPDX-License-Identifier: MIT
/* Has the command's runtimes, or its dynamic linker, load the libraries of ../hooks. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/param.h>

#include "atrace/hooks/environment.h"
#include "atrace/model/memory.h"
#include "atrace/record/source.h"
#include "common/array.h"
#include "common/command.h"
#include "common/log.h"

enum {
	OPTION_WITH = 1,
	OPTION_WITHOUT,
	OPTION_SYMBOL
};

enum choice {
	BY_DEFAULT,
	ASKED_FOR,
	DECLINED
};

struct hook {
	const char *name;
	bool is_default;
	/* What names the library to its runtime; with none, it is preloaded. */
	const char *variables[2];
	bool takes_list; /* else a tool of the user's has the only place */
	const char *rival_option; /* by which a command names another tool */
};

static const struct hook hooks[] = {
	{ "nvtx", true, { "NVTX_INJECTION64_PATH" }, false, NULL },
	{ "roctx", true, { NULL }, false, NULL },
	{ "mpi", true, { NULL }, false, NULL },
	{ "openmp", true, { "OMP_TOOL_LIBRARIES" }, false, NULL },
	{ "kokkos",
	  true,
	  { "KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY" },
	  false,
	  "--kokkos-tools-lib" },
	{ "opencl", true, { "OPENCL_LAYERS" }, true, NULL },
	{ "locks", false, { NULL }, false, NULL },
	{ "cuda", false, { "CUDA_INJECTION64_PATH" }, false, NULL },
	{ "rocm", false, { "ROCP_TOOL_LIBRARIES" }, true, NULL },
};

static enum choice choices[ARRAY_SIZE(hooks)];
static struct text symbols;
static bool traces_symbols;

static int choose(const char *list, enum choice choice)
{
	do {
		size_t length = strcspn(list, ",");
		bool is_all = length == strlen("all") && !strncmp(list, "all", length);
		bool is_known = is_all;

		for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
			if (is_all || (strlen(hooks[i].name) == length &&
				       !strncmp(hooks[i].name, list, length))) {
				choices[i] = choice;
				is_known = true;
			}
		}
		if (!is_known)
			return usage_error(
				"record",
				"'%.*s' is not one of nvtx, roctx, mpi, openmp, kokkos, opencl, locks, cuda, rocm and all",
				(int)length, list);
		list += length;
	} while (*list++);
	return 0;
}

static int add_symbols(const char *list)
{
	if (!*list || *list == ',' || strstr(list, ",,") || list[strlen(list) - 1] == ',')
		return usage_error("record", "--symbol needs names, with single commas between");
	if (strstr(list, "::") || strpbrk(list, " ("))
		return usage_error("record", "--symbol takes names as `nm -D` shows them, not '%s'",
				   list);
	text_printf(&symbols, "%s%s", symbols.length ? "," : "", list);
	return 0;
}

static int take_option(int value, const char *argument)
{
	if (value == OPTION_SYMBOL)
		return add_symbols(argument);
	return choose(argument, value == OPTION_WITH ? ASKED_FOR : DECLINED);
}

static int check(bool attaching)
{
	bool is_asked = symbols.length;

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		is_asked |= choices[i] == ASKED_FOR;
	if (attaching && is_asked)
		return usage_error("record", "--with and --symbol need a command, not --pid");
	return 0;
}

/* What gives the runtime another tool, or NULL. An outer recording's is ours. */
static const char *rival_of(const struct hook *hook, char *const *command, const char *path)
{
	for (size_t i = 0; !hook->takes_list && i < ARRAY_SIZE(hook->variables); i++) {
		const char *value = hook->variables[i] ? getenv(hook->variables[i]) : NULL;

		if (value && *value && strcmp(value, path))
			return hook->variables[i];
	}
	for (; hook->rival_option && *command; command++) {
		if (!strncmp(*command, hook->rival_option, strlen(hook->rival_option)))
			return *command;
	}
	return NULL;
}

static void add_to_list(struct recorder *recorder, const char *variable, const char *path)
{
	const char *list = getenv(variable);
	struct text entry = { 0 };

	if (list && strstr(list, path))
		return;
	/* rocprofiler-sdk ignores the last of several, unless a colon follows it. */
	text_printf(&entry, "%s%s", path,
		    list && *list && !strncmp(variable, "ROCP", 4) ? ":" : "");
	recorder_append_env(recorder, variable, whole_text(&entry));
	text_free(&entry);
}

static void install(struct recorder *recorder, const struct hook *hook, bool is_asked)
{
	const char *path, *rival;
	char library[64];

	snprintf(library, sizeof(library), "libatrace-%s.so", hook->name);
	path = recorder_library(recorder, library);
	if (!path) {
		if (is_asked)
			recorder_note(recorder, "%s is not recorded: %s was not built", hook->name,
				      library);
		return;
	}
	rival = rival_of(hook, recorder->command, path);
	if (rival)
		recorder_note(recorder, "%s is not recorded: %s names another tool", hook->name,
			      rival);
	else if (!hook->variables[0])
		recorder_preload(recorder, library);
	else if (hook->takes_list)
		add_to_list(recorder, hook->variables[0], path);
	else
		for (size_t i = 0; i < ARRAY_SIZE(hook->variables) && hook->variables[i]; i++)
			recorder_setenv(recorder, hook->variables[i], path);
}

static int install_symbols(struct recorder *recorder)
{
	const char *auditor = recorder_library(recorder, "libatrace-symbols-audit.so");

	if (!auditor || !recorder_preload(recorder, "libatrace-symbols.so")) {
		log_error("--symbol needs to preload libatrace-symbols.so%s",
			  auditor ? "" : ", which is built only for x86-64");
		return -1;
	}
	add_to_list(recorder, "LD_AUDIT", auditor);
	recorder_setenv(recorder, SYMBOLS_VARIABLE, whole_text(&symbols));
	traces_symbols = true;
	return 0;
}

static int prepare(struct recorder *recorder)
{
	for (size_t i = 0; recorder->command && i < ARRAY_SIZE(hooks); i++) {
		if (choices[i] == ASKED_FOR || (choices[i] == BY_DEFAULT && hooks[i].is_default))
			install(recorder, &hooks[i], choices[i] == ASKED_FOR);
	}
	return symbols.length ? install_symbols(recorder) : 0;
}

/* A function gets its label when it is first called. */
static bool was_called(const struct label_table *labels, const char *pattern)
{
	for (uint32_t i = 1; i < MIN(labels->count, SESSION_LABELS); i++) {
		const char *name;

		if (!labels->offsets[i] || labels->offsets[i] >= LABEL_LAST_OFFSET)
			continue;
		name = label_name(labels, i);
		if (!strcmp(name + strnlen(name, LABEL_MAX_TEXT) + 1, SYMBOL_CATEGORY) &&
		    !fnmatch(pattern, name, 0))
			return true;
	}
	return false;
}

static void note_uncalled(struct recorder *recorder)
{
	for (char *rest = symbols.data, *pattern; (pattern = strsep(&rest, ","));) {
		if (!was_called(&recorder->session->labels, pattern))
			recorder_note(recorder,
				      "--symbol: no call to %s went through the dynamic linker",
				      pattern);
	}
}

static void finish(struct recorder *recorder)
{
	if (traces_symbols && recorder->pid > 0)
		note_uncalled(recorder);
	text_free(&symbols);
}

const struct source hook_source = {
	.help = "      --with LIST           Also record these: locks, cuda, rocm, or all\n"
		"      --without LIST        Do not record these, which are otherwise: nvtx, roctx,\n"
		"                            mpi, openmp, kokkos, opencl, or all\n"
		"      --symbol LIST         Record each call to these functions of shared libraries;\n"
		"                            a name may have * and ?\n",
	.options =
		(const struct option[]){
			{ "with", required_argument, NULL, OPTION_WITH },
			{ "without", required_argument, NULL, OPTION_WITHOUT },
			{ "symbol", required_argument, NULL, OPTION_SYMBOL },
			{ 0 },
		},
	.option = take_option,
	.check = check,
	.prepare = prepare,
	.finish = finish,
};
