// SPDX-License-Identifier: MIT
/* `atrace record --instrument`. Where it cannot be built, absent.c stands in. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "atrace/instrument/counters.h"
#include "atrace/instrument/dry_run.h"
#include "atrace/instrument/options.h"
#include "atrace/instrument/server.h"
#include "atrace/instrument/uprobes.h"
#include "atrace/record/source.h"
#include "common/command.h"
#include "common/parse.h"

static const char help[] =
	"      --instrument          Record every call of the chosen functions, by patching them\n"
	"      --min-instructions N  Choose functions of at least N instructions (50)\n"
	"      --include PATTERN     Choose only these functions, however small; may be repeated\n"
	"      --exclude PATTERN     Leave these functions alone\n"
	"      --include-module PATTERN\n"
	"                            Choose only from these programs and libraries (all but libc)\n"
	"      --exclude-module PATTERN\n"
	"                            Leave these programs and libraries alone\n"
	"      --loops               Record the loops of the chosen functions too\n"
	"      --measure LIST        Besides wall time: cpu, memory, page-faults, instructions,\n"
	"                            cache-misses, or all. Each call then costs system calls\n"
	"      --profile flat|tree   Keep totals for each function, or each path, and not each call\n"
	"      --dry-run             List what --instrument would choose, and why not the rest\n";

static const char *const measure_names[MEASURES] = {
	"cpu", "memory", "page-faults", "instructions", "cache-misses",
};

static struct {
	bool is_on, is_dry_run;
	const char *dependent_option;
	struct choice choice;
	struct sites sites;
	struct calls calls;
	char *program; /* the command's path; NULL with --pid, or if there is no such file */
	struct server server; /* in use if it has sites */
	struct uprobes *uprobes;
} state = { .choice.min_instructions = -1 };

static int take_measures(const char *list)
{
	do {
		size_t length = strcspn(list, ",");
		unsigned int set =
			length == 3 && !strncmp(list, "all", 3) ? (1 << MEASURES) - 1 : 0;

		for (int measure = 0; measure < MEASURES; measure++) {
			if (strlen(measure_names[measure]) == length &&
			    strncmp(list, measure_names[measure], length) == 0)
				set = 1 << measure;
		}
		if (!set)
			return usage_error(
				"record",
				"--measure takes cpu, memory, page-faults, instructions, cache-misses or all, not '%.*s'",
				(int)length, list);
		state.calls.measures |= set;
		list += length;
	} while (*list++);
	return 0;
}

static int take_option(int option, const char *argument)
{
	pattern_list *const lists[] = { &state.choice.include, &state.choice.exclude,
					&state.choice.include_modules,
					&state.choice.exclude_modules };

	if (option != OPTION_INSTRUMENT)
		state.dependent_option = instrument_options[option].name;
	switch (option) {
	case OPTION_INSTRUMENT:
		state.is_on = true;
		return 0;
	case OPTION_MIN_INSTRUCTIONS:
		if (parse_integer(argument, 0, INT32_MAX, &state.choice.min_instructions) == 0)
			return 0;
		return usage_error("record", "--min-instructions needs a count, not '%s'",
				   argument);
	case OPTION_LOOPS:
		state.choice.with_loops = true;
		return 0;
	case OPTION_MEASURE:
		return take_measures(argument);
	case OPTION_PROFILE:
		if (strcmp(argument, "flat") != 0 && strcmp(argument, "tree") != 0)
			return usage_error("record", "--profile is flat or tree, not '%s'",
					   argument);
		state.calls.output = *argument == 'f' ? OUTPUT_FLAT_PROFILE : OUTPUT_TREE_PROFILE;
		return 0;
	case OPTION_DRY_RUN:
		state.is_dry_run = true;
		return 0;
	default:
		*vector_add(lists[option - OPTION_INCLUDE]) = argument;
		return 0;
	}
}

static int instead(char *const *command, pid_t pid)
{
	if (state.dependent_option && !state.is_on)
		return usage_error("record", "--%s needs --instrument", state.dependent_option);
	return state.is_dry_run ? dry_run(&state.choice, command ? command[0] : NULL, pid) : -1;
}

/* Returns NULL if a thread can read the counter without a system call, or else why not. */
static const char *counter_problem(enum measure measure)
{
	int fd = syscall(SYS_perf_event_open, counter_attributes(measure), 0, -1, -1,
			 PERF_FLAG_FD_CLOEXEC);
	struct perf_event_mmap_page *page;
	bool can_read;

	if (fd < 0)
		return errno == EACCES || errno == EPERM ?
			       "kernel.perf_event_paranoid or a sandbox forbids its counter" :
			       "this machine has no such counter";
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return "its counter cannot be mapped";
	can_read = page->cap_user_rdpmc;
	munmap(page, getpagesize());
	return can_read ? NULL : "rdpmc is switched off";
}

static void check_measures(struct recorder *recorder)
{
	for_each_measure(measure, state.calls.measures) {
		const char *problem = NULL;

		if (state.calls.method == METHOD_UPROBE)
			problem = "uprobes measure only wall time";
		else if (measure >= MEASURE_INSTRUCTIONS)
			problem = counter_problem(measure);
		if (!problem)
			continue;
		recorder_note(recorder, "--measure %s is missing: %s", measure_names[measure],
			      problem);
		state.calls.measures &= ~(1U << measure);
	}
}

/* Whether no loader will run for it. */
static bool is_static(const char *path)
{
	struct loadable module;
	bool lacks_loader = !loadable_open_path(&module, path, "") && !module.binary.interpreter;

	loadable_close(&module);
	return lacks_loader && strncmp(basename(path), "ld-linux", strlen("ld-linux")) != 0;
}

static int prepare(struct recorder *recorder)
{
	if (!state.is_on)
		return 0;
	sites_init(&state.sites, recorder, &state.choice);
	state.calls.sites = &state.sites;
	state.program = recorder->command ? program_path(recorder->command[0]) : NULL;
	state.calls.method = !recorder->command || (state.program && is_static(state.program)) ?
				     METHOD_UPROBE :
				     METHOD_PATCH;
	check_measures(recorder);
	if (state.calls.method == METHOD_UPROBE)
		return 0;
	return server_open(&state.server, &state.sites, state.calls.measures);
}

static int start(struct recorder *recorder)
{
	const char *subject = state.program ? "a static executable" : "a running process";
	loadable_files files = { 0 };

	if (!state.is_on || state.calls.method != METHOD_UPROBE)
		return 0;
	state.uprobes = uprobes_open(&state.calls, recorder->pid);
	if (!state.uprobes) {
		recorder_note(recorder,
			      "calls are missing: %s needs eBPF uprobes, which need root: %m",
			      subject);
		return 0;
	}
	recorder_note(
		recorder,
		"%s is instrumented with uprobes, at about %.1f us a call, and its children are not",
		subject, state.calls.cost_ps / 1e6);
	if (state.program)
		loadables_of_program(&files, state.program);
	else
		loadables_of_process(&files, recorder->pid);
	vector_for_each(file, &files)
		uprobes_add(state.uprobes, file);
	loadable_files_free(&files);
	return 0;
}

static void drain(struct recorder *recorder)
{
	(void)recorder;
	if (state.server.sites) {
		server_serve(&state.server);
		state.calls.cost_ps = state.server.cost_ps;
	}
	if (state.uprobes)
		uprobes_drain(state.uprobes);
	if (state.is_on)
		calls_flush(&state.calls);
}

static bool take_probes(struct recorder *recorder, uint32_t pid, uint32_t tid,
			const struct cell *cells, size_t count)
{
	(void)recorder;
	if (state.is_on)
		calls_take(&state.calls, pid, tid, cells, count);
	return state.is_on;
}

static void explain_silence(struct recorder *recorder)
{
	if (state.sites.too_small)
		recorder_note(
			recorder,
			"no instrumented function was called; %zu have under %" PRId64
			" instructions: lower --min-instructions, or name some with --include",
			state.sites.too_small, choice_min_instructions(&state.choice));
	else
		recorder_note(
			recorder,
			"no instrumented function was called; --dry-run lists what is chosen");
}

static void explain_gaps(struct recorder *recorder)
{
	if (state.server.modules.count || state.uprobes) {
		vector_for_each(pattern, &state.sites.unmatched)
			recorder_note(recorder,
				      "--include '%s' matches no function in the chosen modules",
				      *pattern);
		if (!state.sites.called)
			explain_silence(recorder);
	} else if (state.server.sites && state.program) {
		recorder_note(recorder,
			      "nothing was instrumented: the program never loaded " PROBE_LIBRARY);
	}
}

static void finish(struct recorder *recorder)
{
	if (!state.is_on)
		return;
	if (recorder->pid)
		explain_gaps(recorder);
	if (state.uprobes)
		uprobes_close(state.uprobes);
	if (state.server.sites)
		server_close(&state.server);
	calls_finish(&state.calls);
	sites_free(&state.sites);
	choice_free(&state.choice);
	free(state.program);
	memset(&state, 0, sizeof(state));
}

static void original_pc(pid_t pid, uint64_t *pc, uint64_t *sp)
{
	server_original_pc(&state.server, pid, pc, sp);
}

const struct source instrument_source = {
	.help = help,
	.options = instrument_options,
	.option = take_option,
	.instead = instead,
	.prepare = prepare,
	.start = start,
	.drain = drain,
	.take_probes = take_probes,
	.original_pc = original_pc,
	.finish = finish,
};
