// SPDX-License-Identifier: MIT
/* Which processes a request means, and whether they are the caller's. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/collect/capture/capture.h"
#include "atrace/collect/files.h"
#include "atrace/record/family.h"
#include "common/cgroup_fs.h"
#include "common/identity.h"
#include "common/parse.h"

#define MAX_TARGETS 4096
#define MAX_PROC_FILE_SIZE (4 << 20)

struct process {
	pid_t pid, parent;
};

struct search {
	struct capture *capture;
	VECTOR(struct process) all;
	uid_t caller;
	bool administrator;
	size_t withheld; /* matches that are not the caller's */
};

static const char *read_proc_file(int process, const char *name, struct text *text)
{
	int fd = openat(process, name, O_RDONLY | O_CLOEXEC);
	char block[4096];
	ssize_t count;

	text_clear(text);
	while (fd >= 0 && text->length < MAX_PROC_FILE_SIZE &&
	       (count = read(fd, block, sizeof(block))) > 0)
		text_append_bytes(text, block, count);
	close_quietly(fd);
	return whole_text(text);
}

static int open_proc(pid_t pid, struct identity *identity)
{
	char path[32];
	int process;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	identity_read("", pid, identity);
	/* The descriptor dies with its process, so this shows that we read of the same one. */
	if (process >= 0 && faccessat(process, "stat", F_OK, 0)) {
		close(process);
		return -1;
	}
	return process;
}

int process_open(pid_t pid, uint64_t start_ticks)
{
	struct identity identity;
	int process = open_proc(pid, &identity);
	struct text stat = { 0 };
	const char *state = strrchr(read_proc_file(process, "stat", &stat), ')');
	bool lives = state && identity.start_ticks == start_ticks && strncmp(state, ") Z", 3) != 0;

	text_free(&stat);
	if (lives)
		return process;
	close_quietly(process);
	return -1;
}

bool process_variable(const struct target *target, const char *name, char *value, size_t size)
{
	int process = process_open(target->pid, target->start_ticks);
	size_t length = strlen(name);
	struct text all = { 0 };
	const char *at = read_proc_file(process, "environ", &all), *end = at + all.length;
	bool found;

	while (at < end && (strncmp(at, name, length) != 0 || at[length] != '='))
		at += strlen(at) + 1;
	found = at < end;
	snprintf(value, size, "%s", found ? at + length + 1 : "");
	text_free(&all);
	close_quietly(process);
	return found;
}

/* The numbers on the line of @status that opens with @key, after a newline. */
static json_t *numbers_of(const char *status, const char *key)
{
	const char *at = strstr(status, key);
	json_t *numbers = json_array();
	char *end;

	for (at = at ? at + strlen(key) : ""; *(at += strspn(at, " \t")) >= '0' && *at <= '9';
	     at = end)
		json_array_append_new(numbers, json_integer(strtoll(at, &end, 10)));
	return numbers;
}

static int64_t number_of(const char *status, const char *key, size_t index)
{
	json_t *numbers = numbers_of(status, key);
	int64_t number = json_integer_value(json_array_get(numbers, index));

	json_decref(numbers);
	return number;
}

/* As for ptrace: a set-id program or one that guards its memory is not its user's to look into. */
static bool belongs_to(int process, const char *status, uid_t uid)
{
	struct stat memory;

	for (size_t i = 0; i < 3; i++) {
		if (number_of(status, "\nUid:", i) != uid)
			return false;
	}
	return !fstatat(process, "environ", &memory, 0) && memory.st_uid == uid;
}

const struct target *target_of(const struct capture *capture, pid_t pid)
{
	vector_for_each(target, &capture->targets) {
		if (target->pid == pid)
			return target;
	}
	return NULL;
}

/* Kernel threads and zombies have no memory, and threads are not processes. */
static bool is_traceable(const char *status, pid_t pid)
{
	return strstr(status, "\nVmSize:") && number_of(status, "\nTgid:", 0) == pid &&
	       pid != getpid();
}

static bool is_withheld(pid_t pid, uid_t caller)
{
	struct identity identity;
	int process = open_proc(pid, &identity);
	struct text text = { 0 };
	/* In this order, since the files of one that is exiting become root's. */
	bool withheld = !belongs_to(process, read_proc_file(process, "status", &text), caller) &&
			is_traceable(read_proc_file(process, "status", &text), pid);

	text_free(&text);
	close_quietly(process);
	return withheld;
}

pid_t process_find_withheld(const struct capture *capture, pid_t pid, bool descendants)
{
	uid_t caller = json_member_integer(capture->order, "uid");
	struct family family;
	pid_t withheld = 0;

	if (json_member_is_true(capture->order, "administrator"))
		return 0;
	family_find(&family, pid);
	vector_for_each(thread, &family.threads) {
		if (!withheld && thread->tid == (descendants ? thread->pid : pid) &&
		    is_withheld(thread->pid, caller))
			withheld = thread->pid;
	}
	free(family.threads.at);
	return withheld;
}

static void consider(struct search *search, pid_t pid)
{
	struct capture *capture = search->capture;
	struct identity identity;
	int process = open_proc(pid, &identity);
	struct text text = { 0 };
	const char *status = read_proc_file(process, "status", &text);
	bool taken = is_traceable(status, pid) && !target_of(capture, pid) &&
		     capture->targets.count < MAX_TARGETS;
	struct target *target;

	if (taken && !search->administrator && !belongs_to(process, status, search->caller)) {
		search->withheld++;
		taken = false;
	}
	if (taken) {
		target = vector_add(&capture->targets);
		*target = (struct target){
			.pid = pid,
			.parent = (pid_t)number_of(status, "\nPPid:", 0),
			.start_ticks = identity.start_ticks,
			.threads = number_of(status, "\nThreads:", 0),
			.rights = json_pack("{s:I, s:I, s:o}", "uid",
					    (json_int_t)number_of(status, "\nUid:", 1), "gid",
					    (json_int_t)number_of(status, "\nGid:", 1), "groups",
					    numbers_of(status, "\nGroups:")),
		};
		memcpy(target->command, identity.command, sizeof(target->command));
	}
	text_free(&text);
	close_quietly(process);
}

static void list_processes(struct search *search)
{
	int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	json_t *names = proc < 0 ? NULL : list_folder(proc), *name;
	struct text stat = { 0 };
	size_t i;

	json_array_foreach(names, i, name) {
		const char *fields;
		char path[32];
		int64_t pid;

		if (parse_integer(json_string_value(name), 1, INT32_MAX, &pid))
			continue;
		snprintf(path, sizeof(path), "%d/stat", (int)pid);
		/* The command, in brackets, may hold anything. The state and the parent follow. */
		fields = strrchr(read_proc_file(proc, path, &stat), ')');
		if (fields && strlen(fields) > strlen(") S "))
			*vector_add(&search->all) =
				(struct process){ (pid_t)pid, (pid_t)strtol(fields + strlen(") S "),
									    NULL, 10) };
	}
	text_free(&stat);
	json_decref(names);
	close_quietly(proc);
}

/* A launcher's pid stands for the ranks that it started. */
static void add_family(struct search *search, pid_t pid)
{
	size_t next = search->capture->targets.count;

	consider(search, pid);
	for (; next < search->capture->targets.count; next++) {
		vector_for_each(process, &search->all) {
			if (process->parent == search->capture->targets.at[next].pid)
				consider(search, process->pid);
		}
	}
}

static bool is_in_wanted_cgroup(const struct capture *capture, const struct identity *identity)
{
	const struct request *request = &capture->request;
	char job[IDENTITY_JOB_SIZE];
	const json_t *cgroup;
	size_t i;

	/* Slurm's own process shares the job's cgroup. */
	if (!strcmp(identity->command, "slurmstepd") || !identity->cgroup[0])
		return false;
	if (request->job)
		return !strcmp(identity_job(identity->cgroup, job), request->job);
	if (request->cgroup)
		return cgroup_contains(request->cgroup, identity->cgroup);
	json_array_foreach(json_object_get(capture->order, "cgroups"), i, cgroup) {
		if (cgroup_contains(json_string_value(cgroup), identity->cgroup))
			return true;
	}
	return false;
}

static void add_by_cgroup(struct search *search)
{
	struct identity identity;

	vector_for_each(process, &search->all) {
		identity_read("", process->pid, &identity);
		if (is_in_wanted_cgroup(search->capture, &identity))
			consider(search, process->pid);
	}
}

static void describe(const struct request *request, char *what, size_t size)
{
	if (request->pid)
		snprintf(what, size, "pid %lld", request->pid);
	else if (request->lease)
		snprintf(what, size, "lease %lld", request->lease);
	else if (request->job)
		snprintf(what, size, "job %s", request->job);
	else if (request->cgroup)
		snprintf(what, size, "cgroup %s", request->cgroup);
	else
		snprintf(what, size, "device %s", request->device);
}

int targets_find(struct capture *capture, struct problem *problem)
{
	struct search search = {
		.capture = capture,
		.caller = json_member_integer(capture->order, "uid"),
		.administrator = json_member_is_true(capture->order, "administrator"),
	};
	const struct request *request = &capture->request;
	const json_t *pid;
	char what[256];
	size_t i;

	list_processes(&search);
	if (request->pid)
		add_family(&search, (pid_t)request->pid);
	json_array_foreach(json_object_get(capture->order, "pids"), i, pid)
		add_family(&search, (pid_t)json_integer_value(pid));
	if (request->job || request->cgroup ||
	    json_array_size(json_object_get(capture->order, "cgroups")))
		add_by_cgroup(&search);
	free(search.all.at);
	if (capture->targets.count)
		return 0;

	describe(request, what, sizeof(what));
	if (search.withheld)
		return refuse(problem, PROBLEM_FORBIDDEN,
			      "%s is not yours; only an administrator may trace it", what);
	return refuse(problem, PROBLEM_NOT_FOUND, "%s has no process on this host%s", what,
		      request->job ? "; a job is known by its cgroup, so Slurm needs "
				     "ProctrackType=proctrack/cgroup" :
				     "");
}
