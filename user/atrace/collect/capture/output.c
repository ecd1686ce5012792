// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "atrace/collect/capture/capture.h"
#include "atrace/collect/files.h"
#include "atrace/collect/rights.h"

#define MAX_NOTES 16

void capture_note(struct capture *capture, const char *format, ...)
{
	char note[sizeof(((struct problem *)0)->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(note, sizeof(note), format, args);
	va_end(args);
	if (json_array_size(capture->notes) < MAX_NOTES)
		json_array_append_new(capture->notes, json_any_string(note));
}

struct output *output_restore(struct capture *capture, json_t *saved)
{
	struct output *output = vector_add(&capture->outputs);

	*output = (struct output){ .saved = saved, .folder = -1, .log = -1 };
	return output;
}

struct output *output_add(struct capture *capture, const char *tracer, const struct target *target)
{
	return output_restore(capture,
			      json_pack("{s:s, s:i, s:I, s:O}", "tracer", tracer, "pid",
					target->pid, "start_ticks", (json_int_t)target->start_ticks,
					"rights", target->rights));
}

void output_fail(struct output *output, const char *format, ...)
{
	char why[sizeof(output->problem.text)];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	output->state = OUTPUT_FAILED;
	fail(&output->problem, "pid %d (%s): %s", output_pid(output),
	     json_member_text(output->saved, "tracer"), why);
}

static int open_process(const struct output *output)
{
	return process_open(output_pid(output), json_member_integer(output->saved, "start_ticks"));
}

bool output_process_lives(const struct output *output)
{
	int process = open_process(output);

	close_quietly(process);
	return process >= 0;
}

/* Once a job has ended, what it wrote can only be where we see it too. */
static int open_root(const struct output *output)
{
	int process = output_is_in_job(output) ? open_process(output) : -1, root;

	root = openat(process, process < 0 ? "/" : "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	close_quietly(process);
	return root;
}

/* The descriptor keeps a private /tmp alive, should the job end as soon as it has written. */
int output_open_folder(struct output *output)
{
	struct open_how how = {
		.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int root = open_root(output);

	if (root >= 0 && !rights_assume(json_object_get(output->saved, "rights")))
		output->folder =
			(int)syscall(SYS_openat2, root, json_member_text(output->saved, "folder"),
				     &how, sizeof(how));
	rights_restore();
	close_quietly(root);
	return output->folder < 0 ? -1 : 0;
}

static const char *unfinished_name(const struct output *output, char name[NAME_MAX + 1])
{
	snprintf(name, NAME_MAX + 1, "%s.tmp", json_member_text(output->saved, "file"));
	return name;
}

/* -1 if there is no such file. */
static off_t size_of(const struct output *output, const char *name)
{
	struct stat status;
	bool exists = !rights_assume(json_object_get(output->saved, "rights")) &&
		      !fstatat(output->folder, name, &status, AT_SYMLINK_NOFOLLOW);

	rights_restore();
	return exists ? status.st_size : -1;
}

bool output_has_arrived(const struct output *output)
{
	return size_of(output, json_member_text(output->saved, "file")) >= 0;
}

/* Kineto makes this file as soon as it is asked, and leaves it empty if it declines. */
bool output_is_being_written(const struct output *output)
{
	char name[NAME_MAX + 1];

	return size_of(output, unfinished_name(output, name)) > 0;
}

void output_clean_up(const struct output *output)
{
	char name[NAME_MAX + 1];

	if (output->folder < 0)
		return;
	if (!rights_assume(json_object_get(output->saved, "rights"))) {
		if (output_is_in_job(output)) {
			unlinkat(output->folder, json_member_text(output->saved, "file"), 0);
			unlinkat(output->folder, unfinished_name(output, name), 0);
		} else {
			remove_folder(AT_FDCWD, json_member_text(output->saved, "folder"));
		}
	}
	rights_restore();
}

void capture_free(struct capture *capture)
{
	vector_for_each(output, &capture->outputs) {
		close_quietly(output->folder);
		close_quietly(output->log);
		json_decref(output->words);
		json_decref(output->saved);
	}
	vector_for_each(target, &capture->targets)
		json_decref(target->rights);
	free(capture->outputs.at);
	free(capture->targets.at);
	json_decref(capture->tracers);
	json_decref(capture->notes);
	spool_close(&capture->entry);
}
