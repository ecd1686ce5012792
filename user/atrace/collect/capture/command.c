// SPDX-License-Identifier: MIT
/* Tracers that are programs: atrace record, and those that the administrator has registered. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "atrace/collect/capture/capture.h"
#include "atrace/collect/files.h"
#include "atrace/collect/rights.h"
#include "common/array.h"
#include "common/prefix.h"
#include "common/trust.h"

#define MAX_PROCESSES 32
#define ENDING_PATIENCE_MS 60000
#define OUTPUT_NAME "trace"
#define SYSTEM_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define CANNOT_RUN 127
#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

static const struct {
	const char *name, *option;
	uint64_t capabilities;
} recorder_tracers[] = {
	{ "sample", "--sample", CAPABILITY(PERFMON) },
	{ "kernel", "--kernel", CAPABILITY(PERFMON) | CAPABILITY(BPF) },
};

bool is_recorder_tracer(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(recorder_tracers); i++) {
		if (!strcmp(recorder_tracers[i].name, name))
			return true;
	}
	return false;
}

static void append_words(json_t *words, const char *line)
{
	for (size_t length; (length = strcspn(line += strspn(line, " \t"), " \t")); line += length)
		json_array_append_new(words, json_stringn(line, length));
}

/*
 * The recorder follows descendants, so only the head of each family gets one. A launcher leaves
 * that to its ranks, whose recordings can then each be joined to one PyTorch trace.
 */
static bool needs_recorder(const struct capture *capture, const struct target *target)
{
	const struct target *parent = target_of(capture, target->parent);

	return (!parent || pytorch_is_launcher(capture, parent)) &&
	       !pytorch_is_launcher(capture, target);
}

static bool is_recorder(const struct output *output)
{
	return !strcmp(json_member_text(output->saved, "tracer"), RECORD_TRACER);
}

/* Takes over @words. */
static void plan(struct capture *capture, const char *name, json_t *words, uint64_t capabilities,
		 bool as_agent)
{
	size_t count = 0;

	vector_for_each(target, &capture->targets) {
		struct output *output;

		if ((!strcmp(name, RECORD_TRACER) && !needs_recorder(capture, target)) ||
		    ++count > MAX_PROCESSES)
			continue;
		output = output_add(capture, name, target);
		output->words = json_incref(words);
		output->capabilities = capabilities;
		if (as_agent)
			json_object_set_new(output->saved, "rights", rights_of_user(geteuid()));
	}
	if (count > MAX_PROCESSES)
		capture_note(capture, "%s takes only the first %d of %zu processes", name,
			     MAX_PROCESSES, count);
	json_decref(words);
}

/* Debian's level 3 lets nothing less than CAP_SYS_ADMIN use perf events. */
static bool perf_needs_admin(void)
{
	FILE *file = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
	int level = file ? fgetc(file) : EOF;

	if (file)
		fclose(file);
	return level >= '3' && level <= '9';
}

int command_plan_recorder(struct capture *capture, struct problem *problem)
{
	uint64_t capabilities = perf_needs_admin() ? CAPABILITY(SYS_ADMIN) : 0;
	char program[PATH_MAX];
	json_t *words;

	if (prefix_path(program, "bin/atrace") || access(program, X_OK))
		return fail(problem, "atrace is not installed beside the agent");
	words = json_pack("[o]", json_any_string(program));
	append_words(words,
		     "record --pid {pid} --duration {milliseconds}ms -o {output} --max-size");
	json_array_append_new(words,
			      json_sprintf("%lld", (long long)capture_limit(capture, "max_size")));
	for (size_t i = 0; i < ARRAY_SIZE(recorder_tracers); i++) {
		if (capture->request.tracers ?
			    !request_names_tracer(&capture->request, recorder_tracers[i].name) :
			    i > 0)
			continue;
		append_words(words, recorder_tracers[i].option);
		capabilities |= recorder_tracers[i].capabilities;
	}
	plan(capture, RECORD_TRACER, words, capabilities, false);
	return 0;
}

static int refuse_unknown(const json_t *registered, const char *name, struct problem *problem)
{
	struct text known = { 0 };
	const json_t *tracer;
	const char *other;

	text_append(&known, PYTORCH_TRACER);
	for (size_t i = 0; i < ARRAY_SIZE(recorder_tracers); i++)
		text_printf(&known, ", %s", recorder_tracers[i].name);
	json_object_foreach((json_t *)registered, other, tracer)
		text_printf(&known, ", %s", other);
	refuse(problem, PROBLEM_NOT_FOUND, "this host has no tracer '%.60s'; it has %s", name,
	       whole_text(&known));
	text_free(&known);
	return -1;
}

static int check_program(const char *program, struct problem *problem)
{
	int fd = open(program, O_PATH | O_CLOEXEC);
	char who[256];
	bool trusted;

	if (fd < 0)
		return fail(problem, "cannot run %s: %s", program, strerror(errno));
	trusted = trust_file(fd, who, sizeof(who));
	close(fd);
	return trusted ? 0 : fail(problem, "will not run %s: %s", program, who);
}

int command_plan_registered(struct capture *capture, const char *name, struct problem *problem)
{
	const json_t *registered = json_object_get(capture->order, "tracers");
	const json_t *tracer = json_object_get(registered, name);
	json_t *words;

	if (!tracer)
		return refuse_unknown(registered, name, problem);
	words = json_array();
	append_words(words, json_member_text(tracer, "command"));
	if (check_program(json_string_value(json_array_get(words, 0)) ?: "", problem)) {
		json_decref(words);
		return -1;
	}
	plan(capture, name, words, 0, json_member_is_true(tracer, "privileged"));
	return 0;
}

void command_prepare(struct capture *capture, struct output *output)
{
	char folder[PATH_MAX];
	bool made;

	snprintf(folder, sizeof(folder), "%s/atrace-%s-XXXXXX", getenv("TMPDIR") ?: "/tmp",
		 capture->request.id);
	made = !rights_assume(json_object_get(output->saved, "rights")) && mkdtemp(folder);
	rights_restore();
	json_object_set_new(output->saved, "folder", json_any_string(folder));
	json_object_set_new(output->saved, "deadline_ms",
			    json_integer(capture->start_ms + capture->request.duration_ms +
					 ENDING_PATIENCE_MS));
	if (!made || output_open_folder(output))
		output_fail(output, "cannot make %s: %s", folder, strerror(errno));
}

static bool take(const char **at, const char *placeholder)
{
	bool found = !strncmp(*at, placeholder, strlen(placeholder));

	*at += found ? strlen(placeholder) : 0;
	return found;
}

/* Only numbers and our own folder go in, so a request cannot add a word or a path. */
static char *expand(const struct capture *capture, struct output *output, const char *word)
{
	const char *folder = json_member_text(output->saved, "folder");
	long long duration_ms = capture->request.duration_ms;
	struct text out = { 0 };

	while (*word) {
		if (take(&word, "{pid}")) {
			text_printf(&out, "%d", output_pid(output));
		} else if (take(&word, "{folder}")) {
			text_append(&out, folder);
		} else if (take(&word, "{output}")) {
			text_printf(&out, "%s/" OUTPUT_NAME, folder);
		} else if (take(&word, "{seconds}")) {
			text_printf(&out, "%lld", (duration_ms + 999) / 1000);
			output->needs_interrupt = false;
		} else if (take(&word, "{milliseconds}")) {
			text_printf(&out, "%lld", duration_ms);
			output->needs_interrupt = false;
		} else {
			text_append_char(&out, *word++);
		}
	}
	whole_text(&out);
	return out.data;
}

static _Noreturn void become_tracer(const struct capture *capture, const struct output *output,
				    char *const *arguments)
{
	const struct rlimit size = { capture_limit(capture, "max_size"),
				     capture_limit(capture, "max_size") };
	char run_dir[PATH_MAX + 32], *environment[] = { SYSTEM_PATH, run_dir, NULL };
	/* The job's user may have no way to the program, as in a checkout under a private home. */
	int program = open(arguments[0], O_PATH | O_CLOEXEC);

	snprintf(run_dir, sizeof(run_dir), "ASICMON_RUN_DIR=%s",
		 json_member_text(capture->order, "run_dir"));
	dup2(output->log, STDOUT_FILENO);
	dup2(output->log, STDERR_FILENO);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	/* The limit would also count the recorder's shared memory, and that keeps to one itself. */
	if (!is_recorder(output))
		setrlimit(RLIMIT_FSIZE, &size);
	if (!setpgid(0, 0) &&
	    !rights_drop(json_object_get(output->saved, "rights"), output->capabilities) &&
	    !prctl(PR_SET_PDEATHSIG, SIGKILL) && !fchdir(output->folder)) {
		execve(arguments[0], arguments, environment);
		if (errno == EACCES)
			fexecve(program, arguments, environment);
	}
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", arguments[0], strerror(errno));
	_exit(CANNOT_RUN);
}

void command_start(const struct capture *capture, struct output *output)
{
	size_t count = json_array_size(output->words);
	char **arguments;
	pid_t withheld;

	/* A helper of the job's that has come and gone takes nothing from the rest. */
	if (!output_process_lives(output)) {
		output->state = OUTPUT_DROPPED;
		return;
	}
	/* It has had time to run a set-id program, and a tracer may have rights that its user lacks. */
	withheld = process_find_withheld(capture, output_pid(output), is_recorder(output));
	if (withheld) {
		output_fail(output, "pid %d is not yours; only an administrator may trace it%s",
			    withheld, withheld == output_pid(output) ? "" : ", or what started it");
		return;
	}
	arguments = allocate(count + 1, sizeof(*arguments));
	output->needs_interrupt = true;
	for (size_t i = 0; i < count; i++)
		arguments[i] = expand(capture, output,
				      json_string_value(json_array_get(output->words, i)));
	output->log = memfd_create("log", MFD_CLOEXEC);
	output->child = output->log < 0 ? -1 : fork();
	if (!output->child)
		become_tracer(capture, output, arguments);
	if (output->child < 0)
		output_fail(output, "cannot start the tracer: %s", strerror(errno));
	else
		setpgid(output->child, output->child);
	for (size_t i = 0; i < count; i++)
		free(arguments[i]);
	free(arguments);
}

static const char *last_words(const struct output *output, char *tail, size_t size)
{
	off_t end = lseek(output->log, 0, SEEK_END);
	ssize_t length = pread(output->log, tail, size - 1, MAX(0, end - (off_t)size + 1));
	const char *line;

	while (length > 0 && tail[length - 1] == '\n')
		length--;
	tail[MAX(length, 0)] = '\0';
	line = strrchr(tail, '\n');
	return line ? line + 1 : tail;
}

static const char *marker_name(const struct output *output, char name[NAME_MAX])
{
	snprintf(name, NAME_MAX, "finished-%s-%d", json_member_text(output->saved, "tracer"),
		 output_pid(output));
	return name;
}

bool command_had_finished(const struct capture *capture, const struct output *output)
{
	char name[NAME_MAX];

	return !faccessat(capture->entry.folder, marker_name(output, name), F_OK, 0);
}

static void conclude(struct capture *capture, struct output *output, int status)
{
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	char name[NAME_MAX], tail[300];
	const char *said = last_words(output, tail, sizeof(tail));

	if (!status ||
	    (output->interrupted && (number == SIGINT || WEXITSTATUS(status) == 128 + SIGINT))) {
		output->state = OUTPUT_FINISHED;
		/* An empty file can still be made on a full disk. */
		close_quietly(openat(capture->entry.folder, marker_name(output, name),
				     O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	} else if (number == SIGXFSZ) {
		output_fail(output, "the trace is over [collect] max_size");
	} else if (number) {
		output_fail(output, "the tracer died of signal %d", number);
	} else {
		output_fail(output, "the tracer exited with status %d%s%s", WEXITSTATUS(status),
			    *said ? ": " : "", said);
	}
}

void command_check(struct capture *capture, struct output *output)
{
	bool late = realtime_ms() > json_member_integer(output->saved, "deadline_ms");
	siginfo_t ended = { 0 };
	int status = 0;

	waitid(P_PID, output->child, &ended, WEXITED | WNOHANG | WNOWAIT);
	if (ended.si_pid || late) {
		/* Before it is reaped, while the group's number is still its own. */
		kill(-output->child, SIGKILL);
		waitpid(output->child, &status, ended.si_pid ? 0 : WNOHANG);
		if (ended.si_pid)
			conclude(capture, output, status);
		else
			output_fail(output, "the tracer did not end in time, and was killed");
	} else if (output->needs_interrupt && !output->interrupted &&
		   realtime_ms() >= capture->start_ms + capture->request.duration_ms) {
		output->interrupted = !kill(-output->child, SIGINT);
	}
}
