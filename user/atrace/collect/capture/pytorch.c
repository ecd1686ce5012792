// SPDX-License-Identifier: MIT
/*
 * Stock PyTorch asks the agent for work every few seconds. We leave a configuration with the agent
 * for each process, and watch for the file, since the protocol has no word for done or for failed.
 */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "atrace/collect/capture/capture.h"
#include "atrace/collect/channel.h"
#include "atrace/collect/protocol.h"

#define WARMUP_S 1
/* Kineto looks at its clock once a second, and refuses a start that it cannot warm up for. */
#define NOTICE_MS (WARMUP_S * 1000 + 1500)
#define FIRST_POLL_PATIENCE_MS (KINETO_DEFAULT_POLL_MS + 1000)
/* When others have counted their iterations, one that has not by now does not iterate. */
#define STRAGGLER_PATIENCE_MS 15000
#define ANSWER_PATIENCE_MS 5000
#define RETRY_US 100000

#define HOW_TO_ENABLE "start it with KINETO_USE_DAEMON=1 in its environment"

/* Takes over @pids. NULL if the agent has gone. */
static json_t *ask_about(json_t *pids)
{
	channel_tell("clients", pids);
	return channel_receive(ANSWER_PATIENCE_MS);
}

static const json_t *find_client(const json_t *answer, pid_t pid)
{
	const json_t *client;
	size_t i;

	json_array_foreach(json_object_get(answer, "clients"), i, client) {
		if (json_member_integer(client, "pid") == pid)
			return client;
	}
	return NULL;
}

static bool has_opted_in(const struct target *target)
{
	char value[8];

	return process_variable(target, "KINETO_USE_DAEMON", value, sizeof(value));
}

static bool looks_like_pytorch(const struct target *target)
{
	return !strncmp(target->command, "python", strlen("python")) ||
	       !strncmp(target->command, "pt_", strlen("pt_"));
}

bool pytorch_is_likely(const struct capture *capture)
{
	vector_for_each(target, &capture->targets) {
		if (looks_like_pytorch(target) || has_opted_in(target))
			return true;
	}
	return false;
}

/* Kineto asks from a thread of its own, so a process with one thread has not begun to. */
static const struct target *find_silent(const struct capture *capture, const json_t *answer)
{
	bool others_ask = json_array_size(json_object_get(answer, "clients"));

	vector_for_each(target, &capture->targets) {
		if (!find_client(answer, target->pid) && (!others_ask || target->threads > 1) &&
		    has_opted_in(target))
			return target;
	}
	return NULL;
}

/* Shells and forked loaders have the variable too and never ask, so wait only with cause. */
static bool is_worth_waiting(const struct capture *capture, const json_t *answer)
{
	if (!answer || *json_member_text(answer, "problem"))
		return false;
	if (json_member_is_true(answer, "settled") &&
	    json_array_size(json_object_get(answer, "clients")))
		return false;
	return find_silent(capture, answer);
}

static json_t *discover(const struct capture *capture)
{
	uint64_t deadline_ns = monotonic_ns() + FIRST_POLL_PATIENCE_MS * NSEC_PER_MSEC;

	for (;;) {
		json_t *pids = json_array(), *answer;

		vector_for_each(target, &capture->targets)
			json_array_append_new(pids, json_integer(target->pid));
		answer = ask_about(pids);
		if (monotonic_ns() > deadline_ns || !is_worth_waiting(capture, answer))
			return answer;
		json_decref(answer);
		usleep(RETRY_US);
	}
}

static bool is_under_torchrun(const struct target *target)
{
	char value[8];

	return process_variable(target, "TORCHELASTIC_RUN_ID", value, sizeof(value));
}

/*
 * torchrun and its ranks' loaders import PyTorch too, but are no ranks. RANK cannot tell them apart:
 * Kubernetes gives it to launchers, and a rank that sets it for itself shows it only in its loaders.
 */
static bool is_bystander(const struct capture *capture, const json_t *answer,
			 const struct target *target)
{
	bool inside = is_under_torchrun(target);

	vector_for_each(other, &capture->targets) {
		if ((inside ? other->pid == target->parent : other->parent == target->pid) &&
		    find_client(answer, other->pid) && is_under_torchrun(other))
			return true;
	}
	return false;
}

static bool is_traced(const struct capture *capture, pid_t pid)
{
	vector_for_each(output, &capture->outputs) {
		if (output_is_in_job(output) && output_pid(output) == pid)
			return true;
	}
	return false;
}

bool pytorch_is_launcher(const struct capture *capture, const struct target *target)
{
	if (is_traced(capture, target->pid))
		return false;
	vector_for_each(output, &capture->outputs) {
		const struct target *at = target_of(capture, output_pid(output));

		if (!output_is_in_job(output))
			continue;
		/* Bounded, since reused pids can make parents into a ring. */
		for (size_t step = 0; at && at != target && step < capture->targets.count; step++)
			at = target_of(capture, at->parent);
		if (at == target)
			return true;
	}
	return false;
}

/* What a traced process has started is its helper. Any other Python with threads may be a rank. */
static void note_absentees(struct capture *capture, const json_t *answer)
{
	vector_for_each(target, &capture->targets) {
		if (!looks_like_pytorch(target) || target->threads < 2 ||
		    find_client(answer, target->pid) || is_traced(capture, target->parent) ||
		    pytorch_is_launcher(capture, target))
			continue;
		capture_note(capture, "pid %d (%s) is left out: %s", target->pid, target->command,
			     has_opted_in(target) ? "it has not asked the agent for work" :
						    HOW_TO_ENABLE);
	}
}

/* Newer releases write on demand only under /tmp, or where this variable says. */
static void choose_file(struct capture *capture, struct output *output, const struct target *target,
			int64_t inner_pid)
{
	char folder[256], stem[64];

	process_variable(target, "KINETO_ONDEMAND_TRACE_DIR", folder, sizeof(folder));
	if (folder[0] != '/' || strpbrk(folder, "\n\r#=") ||
	    json_object_set_new(output->saved, "folder", json_string(folder)))
		json_object_set_new(output->saved, "folder", json_string("/tmp"));
	/* Nobody can prepare a file of a name that they cannot guess. */
	snprintf(stem, sizeof(stem), "atrace-%s-%08x%08x", capture->request.id, arc4random(),
		 arc4random());
	json_object_set_new(output->saved, "stem", json_string(stem));
	json_object_set_new(output->saved, "file",
			    json_sprintf("%s_%lld.json", stem, (long long)inner_pid));
}

static int explain_absence(const struct capture *capture, const json_t *answer,
			   struct problem *problem)
{
	const struct target *silent = find_silent(capture, answer);

	if (*json_member_text(answer, "problem"))
		return refuse(problem, PROBLEM_CONFLICT, "%s", json_member_text(answer, "problem"));
	if (json_array_size(json_object_get(answer, "clients")))
		return fail(problem,
			    "PyTorch is busy with another trace; try again when that is over");
	if (silent)
		return refuse(
			problem, PROBLEM_CONFLICT,
			"pid %d has KINETO_USE_DAEMON but has not asked the agent for work: let it import torch first or, if it has a network namespace of its own, give it the agent's [collect] kineto_dir as KINETO_IPC_SOCKET_DIR",
			silent->pid);
	return refuse(problem, PROBLEM_CONFLICT,
		      "pid %d (%s) cannot be asked for a PyTorch trace: " HOW_TO_ENABLE,
		      capture->targets.at[0].pid, capture->targets.at[0].command);
}

int pytorch_plan(struct capture *capture, struct problem *problem)
{
	json_t *answer = discover(capture);
	size_t before = capture->outputs.count, usable = 0;
	int ret = 0;

	vector_for_each(target, &capture->targets) {
		const json_t *client = find_client(answer, target->pid);
		struct output *output;

		if (!client || is_bystander(capture, answer, target))
			continue;
		output = output_add(capture, PYTORCH_TRACER, target);
		choose_file(capture, output, target, json_member_integer(client, "inner_pid"));
		if (json_member_is_true(client, "busy"))
			output_fail(output, "it is busy with another trace");
		usable += output->state == OUTPUT_AWAITED;
		if (!capture->request.iterations)
			capture->lead_ms = MAX(capture->lead_ms,
					       json_member_integer(client, "poll_ms") + NOTICE_MS);
	}
	if (usable) {
		note_absentees(capture, answer);
	} else {
		while (capture->outputs.count > before)
			json_decref(capture->outputs.at[--capture->outputs.count].saved);
		capture->lead_ms = 0;
		ret = explain_absence(capture, answer, problem);
	}
	json_decref(answer);
	return ret;
}

void pytorch_prepare(struct capture *capture, struct output *output)
{
	int64_t length_ms =
		capture->request.duration_ms ?: capture_limit(capture, "max_duration_ms");

	json_object_set_new(output->saved, "deadline_ms",
			    json_integer(capture->start_ms + length_ms + KINETO_DEFAULT_POLL_MS +
					 STRAGGLER_PATIENCE_MS));
	if (output_open_folder(output))
		output_fail(output, "cannot open its %s: %s",
			    json_member_text(output->saved, "folder"), strerror(errno));
}

void pytorch_offer(const struct capture *capture, const struct output *output)
{
	const struct request *request = &capture->request;
	struct text config = { 0 };

	text_printf(&config, "ACTIVITIES_LOG_FILE=%s/%s.json\n",
		    json_member_text(output->saved, "folder"),
		    json_member_text(output->saved, "stem"));
	if (request->iterations)
		text_printf(&config,
			    "PROFILE_START_ITERATION=0\nPROFILE_START_ITERATION_ROUNDUP=%lld\n"
			    "ACTIVITIES_ITERATIONS=%lld\n",
			    request->round_up ?: 1, request->iterations);
	else
		text_printf(&config,
			    "PROFILE_START_TIME=%lld\nACTIVITIES_DURATION_MSECS=%lld\n"
			    "ACTIVITIES_WARMUP_PERIOD_SECS=%d\n",
			    (long long)capture->start_ms, request->duration_ms, WARMUP_S);
	text_printf(&config, "PROFILE_REPORT_INPUT_SHAPES=%s\nPROFILE_WITH_STACK=%s\n",
		    request->shapes ? "true" : "false", request->stacks ? "true" : "false");
	channel_tell("offer",
		     json_pack("{s:i, s:O, s:s}", "pid", output_pid(output), "uid",
			       json_object_get(json_object_get(output->saved, "rights"), "uid"),
			       "config", whole_text(&config)));
	text_free(&config);
}

static void give_up(struct capture *capture, struct output *output, bool others_finished)
{
	if (!capture->request.iterations) {
		output_fail(output, "no trace came in time; is it stopped, or hung?");
	} else if (others_finished) {
		output->state = OUTPUT_DROPPED;
		capture_note(capture, "pid %d is left out: it did not run the iterations",
			     output_pid(output));
	} else {
		output_fail(output, "it did not run the iterations in time; PyTorch counts calls "
				    "of optimizer.step(), so try --duration");
	}
}

static void check(struct capture *capture, struct output *output, const json_t *client,
		  bool others_finished)
{
	int64_t late_ms = realtime_ms() - json_member_integer(output->saved, "deadline_ms");
	/* In this order, nothing slips between the looks. */
	bool lives = output_process_lives(output);
	bool writing = output_is_being_written(output);

	if (output_has_arrived(output))
		output->state = OUTPUT_FINISHED;
	else if (!lives)
		output_fail(output, "it ended before it had written its trace");
	else if (json_member_integer(client, "idle_polls") >= 2)
		output_fail(output,
			    "PyTorch declined: the start reached it too late (try again, or with "
			    "--delay), or it cannot write to %s; its stderr says which",
			    json_member_text(output->saved, "folder"));
	else if (late_ms > (writing ? WRITING_PATIENCE_MS : 0))
		give_up(capture, output, others_finished);
}

static void hasten(struct output *output)
{
	int64_t deadline_ms = realtime_ms() + STRAGGLER_PATIENCE_MS;

	if (deadline_ms < json_member_integer(output->saved, "deadline_ms"))
		json_object_set_new(output->saved, "deadline_ms", json_integer(deadline_ms));
}

void pytorch_check(struct capture *capture)
{
	json_t *pids = json_array(), *answer = NULL;
	bool some_finished = false;

	vector_for_each(output, &capture->outputs) {
		if (output_is_in_job(output) && output->state == OUTPUT_AWAITED)
			json_array_append_new(pids, json_integer(output_pid(output)));
		some_finished |= output_is_in_job(output) && output->state == OUTPUT_FINISHED;
	}
	if (json_array_size(pids))
		answer = ask_about(json_incref(pids));
	json_decref(pids);
	vector_for_each(output, &capture->outputs) {
		if (!output_is_in_job(output) || output->state != OUTPUT_AWAITED)
			continue;
		if (some_finished && capture->request.iterations)
			hasten(output);
		check(capture, output, find_client(answer, output_pid(output)), some_finished);
	}
	json_decref(answer);
}
