// SPDX-License-Identifier: MIT
/* atrace-capture: the agent's child for one host's share of a collection. It never sees the store. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "atrace/collect/capture/capture.h"
#include "atrace/collect/channel.h"
#include "atrace/collect/manifest.h"
#include "atrace/collect/protocol.h"
#include "common/json_line.h"
#include "common/log.h"
#include "common/prefix.h"

#define START_PATIENCE_S (2 * LONGEST_TIMEOUT_S + 10)
#define LATEST_START_MS 900000
/* A job can stall us for ever, on its memory's lock or in a file system of its own. */
#define PLANNING_LIMIT_S 30
#define FINISHING_LIMIT_S 3600
#define CHECK_PERIOD_MS 50
#define PART_HOST_LENGTH 40

static int plan_named(struct capture *capture, struct problem *problem)
{
	bool recording = false;
	json_t *tracer;
	size_t i;

	json_array_foreach(capture->request.tracers, i, tracer) {
		const char *name = json_string_value(tracer);

		if (is_recorder_tracer(name))
			recording = true;
		else if (strcmp(name, PYTORCH_TRACER) ?
				 command_plan_registered(capture, name, problem) :
				 pytorch_plan(capture, problem))
			return -1;
		json_array_append(capture->tracers, tracer);
	}
	return recording ? command_plan_recorder(capture, problem) : 0;
}

/* Unasked, take the most that the target allows. */
static int plan(struct capture *capture, struct problem *problem)
{
	if (capture->request.tracers)
		return plan_named(capture, problem);
	if (!pytorch_plan(capture, problem))
		return json_array_append_new(capture->tracers, json_string(PYTORCH_TRACER));
	if (capture->request.iterations || problem->code != PROBLEM_CONFLICT)
		return -1;
	if (pytorch_is_likely(capture))
		capture_note(capture, "only sampling, as %s", problem->text);
	json_array_append_new(capture->tracers, json_string("sample"));
	return command_plan_recorder(capture, problem);
}

static int prepare(struct capture *capture, struct problem *problem)
{
	if (request_read(capture, problem) || targets_find(capture, problem))
		return -1;
	if (spool_bytes(json_member_text(capture->order, "spool")) >
	    capture_limit(capture, "max_spool"))
		return fail(problem, "traces that wait for the store fill [collect] max_spool; "
				     "the agent's log says why they wait");
	if (plan(capture, problem))
		return -1;
	channel_tell("status",
		     json_pack("{s:s, s:O, s:I, s:I, s:O}", "state", "ready", "tracers",
			       capture->tracers, "processes", (json_int_t)capture->targets.count,
			       "lead_ms", (json_int_t)capture->lead_ms, "notes", capture->notes));
	return 0;
}

/* It names this host's files in the store, so the caller has no say in it. */
static json_t *name_part(void)
{
	char host[HOST_NAME_MAX + 1] = "";
	int length = 0;

	gethostname(host, sizeof(host) - 1);
	while (length < PART_HOST_LENGTH &&
	       (isalnum((unsigned char)host[length]) || host[length] == '-'))
		length++;
	return json_sprintf("%.*s-%08x", length, host, arc4random());
}

static json_t *make_manifest(struct capture *capture, json_t *start, struct problem *problem)
{
	json_int_t start_ms, host_count = 1, offset_ns = 0, error_ns = 0;
	const char *name = "localhost";
	json_t *request, *manifest;
	json_error_t error;

	if (json_unpack_ex(start, &error, JSON_STRICT, "{s:I, s?s, s?I, s?I, s?I}", "start_ms",
			   &start_ms, "host", &name, "host_count", &host_count, "clock_offset_ns",
			   &offset_ns, "clock_error_ns", &error_ns)) {
		refuse(problem, PROBLEM_INVALID, "the start is malformed: %s", error.text);
		return NULL;
	}
	if (start_ms > realtime_ms() + LATEST_START_MS) {
		refuse(problem, PROBLEM_INVALID, "the start is over 15 minutes away");
		return NULL;
	}
	capture->start_ms = MAX(start_ms, realtime_ms());
	request = json_copy(json_object_get(capture->order, "request"));
	json_object_del(request, "id");
	manifest = json_pack(
		"{s:i, s:s, s:O, s:o, s:I, s:[{s:s, s:o, s:O, s:I, s:I, s:I, s:[], s:[]}]}",
		"version", MANIFEST_VERSION, "id", capture->request.id, "owner",
		json_object_get(capture->order, "uid"), "request", request, "host_count",
		host_count, "hosts", "name", name, "part", name_part(), "tracers", capture->tracers,
		"start_ms", (json_int_t)capture->start_ms, "clock_offset_ns", offset_ns,
		"clock_error_ns", error_ns, "files", "problems");
	if (!manifest_check(manifest, problem))
		return manifest;
	json_decref(manifest);
	return NULL;
}

/* Before any tracer is asked, the spool knows where to look for what it will write. */
static int open_entry(struct capture *capture, json_t *manifest, struct problem *problem)
{
	json_t *outputs = json_array();
	char name[NAME_MAX];

	vector_for_each(output, &capture->outputs) {
		if (output->state == OUTPUT_AWAITED && output_is_in_job(output))
			pytorch_prepare(capture, output);
		else if (output->state == OUTPUT_AWAITED)
			command_prepare(capture, output);
		json_array_append(outputs, output->saved);
	}
	snprintf(name, sizeof(name), "%s-%lld", capture->request.id,
		 (long long)json_member_integer(capture->order, "uid"));
	if (!spool_create(&capture->entry, json_member_text(capture->order, "spool"), name,
			  json_pack("{s:o, s:o}", "manifest", manifest, "outputs", outputs),
			  problem))
		return 0;
	vector_for_each(output, &capture->outputs)
		output_clean_up(output);
	return -1;
}

static void offer_to_pytorch(struct capture *capture)
{
	vector_for_each(output, &capture->outputs) {
		if (output->state == OUTPUT_AWAITED && output_is_in_job(output))
			pytorch_offer(capture, output);
	}
}

static bool is_awaiting(const struct capture *capture)
{
	vector_for_each(output, &capture->outputs) {
		if (output->state == OUTPUT_AWAITED)
			return true;
	}
	return false;
}

static void sleep_ms(int64_t ms)
{
	if (ms > 0)
		nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * NSEC_PER_MSEC }, NULL);
}

static void run_tracers(struct capture *capture)
{
	/* A start by iteration has no time in it, so it is the offer that waits. */
	if (!capture->request.iterations)
		offer_to_pytorch(capture);
	sleep_ms(capture->start_ms - realtime_ms());
	if (capture->request.iterations)
		offer_to_pytorch(capture);
	vector_for_each(output, &capture->outputs) {
		if (output->state == OUTPUT_AWAITED && !output_is_in_job(output))
			command_start(capture, output);
	}
	channel_tell_state("tracing");
	while (is_awaiting(capture)) {
		sleep_ms(CHECK_PERIOD_MS);
		pytorch_check(capture);
		vector_for_each(output, &capture->outputs) {
			if (output->state == OUTPUT_AWAITED && !output_is_in_job(output))
				command_check(capture, output);
		}
	}
}

/* With no file there is nothing to store, and the entry goes. */
static int discard_if_empty(struct capture *capture, struct problem *problem)
{
	const json_t *host = spool_host(&capture->entry);

	if (json_array_size(json_object_get(host, "files")))
		return 0;
	fail(problem, "%s",
	     json_string_value(json_array_get(json_object_get(host, "problems"), 0)) ?:
		     "the processes ended before the start");
	spool_remove(&capture->entry);
	return -1;
}

/* Returns 1 if there is something to upload. */
static int perform(struct capture *capture, struct problem *problem)
{
	json_t *message, *manifest = NULL;

	alarm(PLANNING_LIMIT_S);
	if (prepare(capture, problem))
		return -1;
	alarm(0);
	message = channel_receive(START_PATIENCE_S * 1000);
	if (message)
		manifest = make_manifest(capture, json_object_get(message, "start"), problem);
	else
		fail(problem, "no start was given");
	json_decref(message);
	alarm((LATEST_START_MS + capture_limit(capture, "max_duration_ms")) / 1000 +
	      FINISHING_LIMIT_S);
	if (!manifest || open_entry(capture, manifest, problem))
		return -1;

	run_tracers(capture);
	channel_tell("status",
		     json_pack("{s:s, s:O}", "state", "storing", "notes", capture->notes));
	if (gather_outputs(capture, problem)) {
		channel_tell("status", json_pack("{s:s, s:o}", "state", "kept", "error",
						 json_any_string(problem->text)));
		return 0;
	}
	if (discard_if_empty(capture, problem))
		return -1;
	channel_tell("status", json_pack("{s:O}", "problems",
					 json_object_get(spool_host(&capture->entry), "problems")));
	return 1;
}

static bool may_still_arrive(const struct output *output)
{
	int64_t late_ms = realtime_ms() - json_member_integer(output->saved, "deadline_ms");

	return output_is_in_job(output) && output_process_lives(output) &&
	       late_ms < (output_is_being_written(output) ? WRITING_PATIENCE_MS : 0);
}

static void recover_output(struct capture *capture, struct output *output)
{
	bool reachable = json_object_get(output->saved, "folder") && !output_open_folder(output);
	bool may_arrive = reachable && may_still_arrive(output);

	if (reachable && (output_is_in_job(output) ? output_has_arrived(output) :
						     command_had_finished(capture, output)))
		output->state = OUTPUT_FINISHED;
	else if (!may_arrive)
		output_fail(output, "the capture was cut short before the trace was finished");
}

/* Picks up after a capture that was killed, or that found the disk full. */
static void recover(const json_t *order, const char *name)
{
	struct capture capture = { .order = order };
	struct problem problem;
	json_t *saved;
	size_t i;

	if (!spool_open(&capture.entry, json_member_text(order, "spool"), name, false))
		return;
	json_array_foreach(json_object_get(capture.entry.record, "outputs"), i, saved)
		recover_output(&capture, output_restore(&capture, json_incref(saved)));
	if (!is_awaiting(&capture) &&
	    ((capture.outputs.count && gather_outputs(&capture, &problem)) ||
	     discard_if_empty(&capture, &problem)))
		log_warning("%s: %s", name, problem.text);
	capture_free(&capture);
}

static int recover_all(const json_t *order)
{
	json_t *names = spool_list(json_member_text(order, "spool")), *name;
	size_t i;

	alarm(FINISHING_LIMIT_S);
	json_array_foreach(names, i, name)
		recover(order, json_string_value(name));
	json_decref(names);
	return 1;
}

static void become_uploader(const json_t *order)
{
	char program[PATH_MAX] = UPLOAD_PROGRAM;
	int fd = json_to_memory_file(order);

	alarm(FINISHING_LIMIT_S);
	if (fd >= 0 && dup2(fd, ORDER_FD) >= 0 && !fcntl(ORDER_FD, F_SETFD, 0) &&
	    !fcntl(CHANNEL_FD, F_SETFD, 0) && !prefix_path(program, UPLOAD_PROGRAM))
		execl(program, "atrace-upload", NULL);
	log_error("cannot run %s: %s", program, strerror(errno));
}

static int capture_and_report(json_t *order)
{
	struct capture capture = {
		.order = order,
		.tracers = json_array(),
		.notes = json_array(),
		.entry = { .spool = -1, .folder = -1 },
	};
	struct problem problem;
	int ret = perform(&capture, &problem);

	if (ret < 0)
		channel_refuse(&problem);
	json_object_set_new(order, "entry", json_string(capture.entry.name));
	capture_free(&capture);
	return ret;
}

int main(void)
{
	json_t *order = channel_take_order();
	bool resuming = !strcmp(json_member_text(order, "task"), "resume");
	int ret = resuming ? recover_all(order) : capture_and_report(order);

	if (ret > 0)
		become_uploader(order);
	json_decref(order);
	return ret ? EXIT_FAILURE : EXIT_SUCCESS;
}
