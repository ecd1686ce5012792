// SPDX-License-Identifier: MIT
/* What the caller sent. The agent has looked only at the id, the lease and the device. */
#include "atrace/collect/capture/capture.h"

#define MAX_ITERATIONS 1000
#define MAX_TRACERS 8
#define MAX_NOTE_LENGTH 400
#define MAX_JOB_DIGITS 20

bool request_names_tracer(const struct request *request, const char *name)
{
	const json_t *tracer;
	size_t i;

	json_array_foreach(request->tracers, i, tracer) {
		if (!strcmp(json_string_value(tracer) ?: "", name))
			return true;
	}
	return false;
}

static bool is_list_of_names(const json_t *list)
{
	size_t count = json_array_size(list);

	for (size_t i = 0; i < count && i < MAX_TRACERS; i++) {
		if (!json_is_string(json_array_get(list, i)))
			return false;
		for (size_t earlier = 0; earlier < i; earlier++) {
			if (json_equal(json_array_get(list, earlier), json_array_get(list, i)))
				return false;
		}
	}
	return count && count <= MAX_TRACERS;
}

static const char *find_flaw(const struct request *request)
{
	const char *job = request->job;

	if (!!request->pid + !!job + !!request->cgroup + !!request->lease + !!request->device != 1)
		return "one of pid, job, cgroup, lease and device is needed";
	if (request->pid < 0 || request->pid > INT32_MAX)
		return "pid is out of range";
	if (job && (!*job || job[strspn(job, "0123456789")] || strlen(job) > MAX_JOB_DIGITS))
		return "job takes the digits of a job's id";
	if (request->cgroup && *request->cgroup != '/')
		return "cgroup takes a path from the hierarchy's root";
	if (request->duration_ms < 0 || !request->duration_ms == !request->iterations)
		return "one of duration_ms and iterations is needed";
	if (request->iterations < 0 || request->iterations > MAX_ITERATIONS)
		return "iterations takes 1 to 1000";
	if (request->round_up < 0 || request->round_up > INT32_MAX)
		return "round_up is out of range";
	if (request->tracers && !is_list_of_names(request->tracers))
		return "tracers takes a list of 1 to 8 different names";
	if (request->iterations &&
	    json_array_size(request->tracers) > request_names_tracer(request, PYTORCH_TRACER))
		return "only the pytorch tracer can count iterations";
	if (request->note && strlen(request->note) > MAX_NOTE_LENGTH)
		return "the note is over 400 bytes";
	return NULL;
}

int request_read(struct capture *capture, struct problem *problem)
{
	int64_t longest_ms = capture_limit(capture, "max_duration_ms");
	struct request *request = &capture->request;
	json_error_t error;
	const char *flaw;

	if (json_unpack_ex(json_object_get(capture->order, "request"), &error, JSON_STRICT,
			   "{s:s, s?I, s?s, s?s, s?I, s?s, s?I, s?I, s?I, s?o, s?b, s?b, s?s}",
			   "id", &request->id, "pid", &request->pid, "job", &request->job, "cgroup",
			   &request->cgroup, "lease", &request->lease, "device", &request->device,
			   "duration_ms", &request->duration_ms, "iterations", &request->iterations,
			   "round_up", &request->round_up, "tracers", &request->tracers, "shapes",
			   &request->shapes, "stacks", &request->stacks, "note", &request->note))
		return refuse(problem, PROBLEM_INVALID, "the request is malformed: %s", error.text);
	flaw = find_flaw(request);
	if (flaw)
		return refuse(problem, PROBLEM_INVALID, "%s", flaw);
	if (request->duration_ms > longest_ms)
		return refuse(problem, PROBLEM_FORBIDDEN,
			      "this host traces for at most %g s ([collect] max_duration)",
			      (double)longest_ms / 1000);
	return 0;
}
