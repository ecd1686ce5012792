// SPDX-License-Identifier: MIT
#include "hook.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/spawn.h"
#include "common/log.h"
#include "common/trust.h"
#include "lib/clock.h"

#define MAX_WAITING 256
#define MAX_VARIABLES 16
#define POLL_NS (20 * NSEC_PER_MSEC)

struct call {
	STAILQ_ENTRY(call) link;
	char program[POLICY_TEXT_SIZE];
	int64_t timeout_ms;
	struct text environment; /* each variable ends with a NUL */
};

struct hooks {
	struct loop_source *timer;
	const char *run_dir;
	STAILQ_HEAD(, call) calls; /* the first is running if @pid is set */
	int count;
	pid_t pid;
	uint64_t deadline_ns;
};

bool others_can_change(const char *path, char problem[DETAIL_SIZE])
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	bool can = fd >= 0 && !trust_file(fd, problem, DETAIL_SIZE);

	if (fd >= 0)
		close(fd);
	return can;
}

/* In a process group of its own, so that a timeout ends its children too. */
static int spawn(struct call *call, pid_t *pid)
{
	char *arguments[] = { call->program, NULL }, *variables[MAX_VARIABLES + 1] = { 0 };
	const struct text *environment = &call->environment;
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int err;

	for (size_t at = 0, i = 0; at < environment->length && i < MAX_VARIABLES; i++) {
		variables[i] = environment->data + at;
		at += strlen(variables[i]) + 1;
	}
	spawn_attributes_init(&attributes, POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	err = posix_spawn(pid, call->program, &files, &attributes, arguments, variables);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return err;
}

static void drop_first(struct hooks *hooks)
{
	struct call *call = STAILQ_FIRST(&hooks->calls);

	STAILQ_REMOVE_HEAD(&hooks->calls, link);
	hooks->count--;
	hooks->pid = 0;
	text_free(&call->environment);
	free(call);
}

static void start_first(struct hooks *hooks)
{
	struct call *call = STAILQ_FIRST(&hooks->calls);
	char problem[DETAIL_SIZE];
	const char *obstacle = problem;

	if (!others_can_change(call->program, problem)) {
		int err = call->environment.failed ? ENOMEM : spawn(call, &hooks->pid);

		obstacle = err ? strerror(err) : NULL;
	}
	hooks->deadline_ns = monotonic_ns() + call->timeout_ms * NSEC_PER_MSEC;
	if (obstacle) {
		log_warning("cannot run the hook %s: %s", call->program, obstacle);
		drop_first(hooks);
	}
}

static void check_first(struct hooks *hooks)
{
	const struct call *call = STAILQ_FIRST(&hooks->calls);
	int status = 0;

	if (!waitpid(hooks->pid, &status, WNOHANG)) {
		if (monotonic_ns() < hooks->deadline_ns)
			return;
		log_warning("the hook %s took over %g s, and was killed", call->program,
			    (double)call->timeout_ms / SECOND_MS);
		kill(-hooks->pid, SIGKILL);
		hooks->deadline_ns = LOOP_NEVER;
		return;
	}
	if (WIFEXITED(status) && WEXITSTATUS(status))
		log_warning("the hook %s exited with status %d", call->program,
			    WEXITSTATUS(status));
	else if (WIFSIGNALED(status) && hooks->deadline_ns != LOOP_NEVER)
		log_warning("the hook %s died of signal %d", call->program, WTERMSIG(status));
	drop_first(hooks);
}

static void advance(void *context)
{
	struct hooks *hooks = context;

	if (hooks->pid)
		check_first(hooks);
	if (!hooks->pid && !STAILQ_EMPTY(&hooks->calls))
		start_first(hooks);
	if (hooks->count)
		loop_set_deadline(hooks->timer, monotonic_ns() + POLL_NS);
}

static void set_variable(struct call *call, const char *name, const char *value)
{
	text_printf(&call->environment, "%s=%s%c", name, value, '\0');
}

static void describe(struct call *call, const struct fault *fault, const char *event)
{
	const struct part *part = &fault->record.part;
	char number[24] = "";

	set_variable(call, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
	set_variable(call, "ASICMON_EVENT", event);
	set_variable(call, "ASICMON_FAULT", fault->id);
	set_variable(call, "ASICMON_TYPE", fault->type);
	set_variable(call, "ASICMON_SEVERITY", severity_name(fault->severity));
	set_variable(call, "ASICMON_PART", part_kind_name(part));
	set_variable(call, "ASICMON_DEVICE", part->id);
	set_variable(call, "ASICMON_UUID", part->uuid);
	set_variable(call, "ASICMON_DETAIL", fault->detail);
	set_variable(call, "ASICMON_ADVICE", fault->advice);
	if (part->kind == PART_TILE)
		snprintf(number, sizeof(number), "%d", part->tile);
	set_variable(call, "ASICMON_TILE", number);
	snprintf(number, sizeof(number), "%lld", (long long)fault->count);
	set_variable(call, "ASICMON_COUNT", number);
}

void hooks_run(struct hooks *hooks, const struct policy *policy, const struct fault *fault,
	       const char *event)
{
	const struct rule *rule = policy_find(policy, fault->rule);
	struct call *call;

	if (!rule || !rule->hook[0])
		return;
	if (policy->dry_run) {
		log_info("dry run: would run the hook %s for fault %s", rule->hook, fault->id);
		return;
	}
	call = hooks->count < MAX_WAITING ? calloc(1, sizeof(*call)) : NULL;
	if (!call) {
		log_warning("too many hooks are waiting: skipped %s for fault %s", rule->hook,
			    fault->id);
		return;
	}
	COPY_TEXT(call->program, rule->hook);
	call->timeout_ms = policy->hook_timeout_ms;
	set_variable(call, "ASICMON_RUN_DIR", hooks->run_dir);
	describe(call, fault, event);
	STAILQ_INSERT_TAIL(&hooks->calls, call, link);
	hooks->count++;
	loop_set_deadline(hooks->timer, monotonic_ns());
}

struct hooks *hooks_new(struct loop *loop, const char *run_dir)
{
	struct hooks *hooks = calloc(1, sizeof(*hooks));

	if (!hooks)
		return NULL;
	STAILQ_INIT(&hooks->calls);
	hooks->run_dir = run_dir;
	hooks->timer = loop_add(loop, -1, advance, hooks);
	if (!hooks->timer) {
		free(hooks);
		return NULL;
	}
	return hooks;
}

void hooks_free(struct hooks *hooks)
{
	if (!hooks)
		return;
	if (hooks->pid)
		kill(-hooks->pid, SIGKILL);
	while (hooks->count)
		drop_first(hooks);
	loop_remove(hooks->timer);
	free(hooks);
}
