// SPDX-License-Identifier: MIT
#include "atrace/formats/load.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/formats/input.h"
#include "atrace/formats/reader.h"
#include "atrace/formats/stored.h"
#include "atrace/model/build.h"
#include "atrace/model/focus.h"
#include "atrace/wire/chunk.h"
#include "common/log.h"

/* Profilers write RUN/HOST/FILE, or plugins/profile/DATE/FILE. */
#define MAX_FOLDER_DEPTH 4

static void repair_describe(struct text *out, enum repair_kind kind, const struct repair *repair)
{
	text_printf(out, "%s: %s", repair_drops(kind) ? "dropped" : "repaired",
		    repair_texts[kind].what);
	if (repair->count > 1)
		text_printf(out, ", %" PRIu64 " times", repair->count);
	if (repair->first_offset != NO_OFFSET)
		text_printf(out, " (%sat byte %" PRIu64 ")", repair->count > 1 ? "first " : "",
			    repair->first_offset);
}

static void report_repairs(const struct rank *rank, const char *name)
{
	for (int kind = 0; kind < REPAIR_KINDS; kind++) {
		struct text line = { 0 };

		if (!rank->repairs[kind].count)
			continue;
		repair_describe(&line, kind, &rank->repairs[kind]);
		log_warning("%s: %s", name, whole_text(&line));
		text_free(&line);
	}
}

static void report_notes(const struct trace *trace, const char *name)
{
	const struct rank *rank = &trace->ranks.at[trace->ranks.count - 1];

	vector_for_each(note, &trace->notes) {
		if (note->rank == trace->ranks.count - 1)
			log_warning("%s: %s", name, trace_string(trace, note->text));
	}
	if (rank->lost_events)
		log_warning("%s: events dropped while recording: %" PRIu64, name,
			    rank->lost_events);
}

static bool are_same(const struct trace *trace, const struct rank *a, const struct rank *b)
{
	if (!a->slice_count || a->slice_count != b->slice_count ||
	    a->file_base_ns != b->file_base_ns || a->host != b->host ||
	    (a->numbered && b->numbered && a->number != b->number))
		return false;
	for (size_t i = 0; i < a->slice_count; i++) {
		const struct slice *x = &trace->slices.at[a->first_slice + i];
		const struct slice *y = &trace->slices.at[b->first_slice + i];

		if (x->start != y->start || x->end != y->end || x->name != y->name)
			return false;
	}
	return true;
}

static void warn_of_copy(const struct trace *trace, const struct rank *rank)
{
	for (const struct rank *earlier = trace->ranks.at; earlier < rank; earlier++) {
		if (are_same(trace, earlier, rank)) {
			log_warning("%s: has the same events as %s, so they count twice",
				    trace_string(trace, rank->path),
				    trace_string(trace, earlier->path));
			return;
		}
	}
}

static int load_file(struct trace *trace, int fd, const char *name, bool in_folder)
{
	struct text error = { 0 };
	int ret = reader_read(trace, fd, name, &(struct reader_tuning){ 0 }, &error);

	if (ret == 0) {
		report_repairs(trace_last_rank(trace), name);
		report_notes(trace, name);
		warn_of_copy(trace, trace_last_rank(trace));
	} else if (ret == -ENOMSG && in_folder) {
		log_info("%s: skipped, as it is not a trace", name);
		ret = 0;
	} else {
		log_error("%s: %s", name, whole_text(&error));
	}
	text_free(&error);
	return ret ? -1 : 0;
}

static void read_head(int fd, const char *path, char *head, size_t size)
{
	struct input *input = input_open(fd, path);

	memset(head, 0, size);
	input_read(input, head, size - 1);
	input_close(input);
	lseek(fd, 0, SEEK_SET);
}

/* Content tells, so that logs and checkpoints beside the traces do no harm. */
static bool looks_like_trace(const char *head)
{
	const char *first = head + strspn(head, "\xef\xbb\xbf \t\r\n");

	if (*first == '[')
		first += 1 + strspn(first + 1, " \t\r\n");
	return *first == '{' || starts_with(head, FILE_MAGIC);
}

/* A rank whose file is empty or damaged must not just go missing. */
static bool is_named_like_trace(const char *path)
{
	return fnmatch("*.@(json|atrace)?(.gz|.zst)", path, FNM_EXTMATCH) == 0;
}

/* export_chrome() always starts by naming the critical path's process. */
static bool is_own_export(const char *head)
{
	return strstr(head, "\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"tid\":1,"
			    "\"name\":\"process_name\",\"args\":{\"name\":\"Critical path\"}}");
}

static int load_found_file(struct trace *trace, int fd, const char *path)
{
	char head[1024];

	read_head(fd, path, head, sizeof(head));
	if (is_own_export(head))
		log_info("%s: skipped, as atrace exported it; name the file to read it", path);
	else if (is_named_like_trace(path) || looks_like_trace(head))
		return load_file(trace, fd, path, true);
	return 0;
}

static int load_path(struct trace *trace, const char *path, int depth);

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int load_folder(struct trace *trace, const char *path, int depth)
{
	size_t ranks = trace->ranks.count;
	struct dirent **entries;
	int count = scandir(path, &entries, is_visible, versionsort), ret = 0;

	if (count < 0) {
		log_error("cannot list %s: %s", path, strerror(errno));
		return -1;
	}
	for (int i = 0; i < count; i++) {
		struct text child = { 0 };

		text_printf(&child, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
			    entries[i]->d_name);
		ret = ret ?: load_path(trace, whole_text(&child), depth + 1);
		text_free(&child);
		free(entries[i]);
	}
	free(entries);
	if (!ret && !depth && trace->ranks.count == ranks) {
		log_error("%s: no trace in this folder", path);
		return -1;
	}
	return ret;
}

static int load_path(struct trace *trace, const char *path, int depth)
{
	struct stat status;
	int fd, ret;

	if (stat(path, &status) == 0) {
		if (S_ISDIR(status.st_mode))
			return depth < MAX_FOLDER_DEPTH ? load_folder(trace, path, depth) : 0;
		if (depth && !S_ISREG(status.st_mode))
			return 0;
	}
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && depth && !is_named_like_trace(path))
		return 0;
	if (fd < 0) {
		log_error("cannot open %s: %s", path, strerror(errno));
		return -1;
	}
	ret = depth ? load_found_file(trace, fd, path) : load_file(trace, fd, path, false);
	close(fd);
	return ret;
}

/* The hosts' clocks were measured, so ranks share one even where no collective ties them. */
static int load_collection(struct trace *trace, const char *id)
{
	size_t first = trace->ranks.count;
	struct stored stored;
	int ret = stored_fetch(&stored, id);

	vector_for_each(file, &stored.files) {
		size_t rank = trace->ranks.count;

		ret = ret ?: load_path(trace, file->path, 1);
		for (; !ret && rank < trace->ranks.count; rank++) {
			trace->ranks.at[rank].file_base_ns -= file->clock_offset_ns;
			/* Whatever each tracer calls it, or one process's traces stay apart. */
			trace->ranks.at[rank].host = strings_intern(&trace->strings, file->host);
		}
	}
	stored_free(&stored);
	if (ret || trace->ranks.count > first)
		return ret;
	log_error("%s: atrace reads none of its files; 'atrace list %s' shows where they are", id,
		  id);
	return -1;
}

static int load_argument(struct trace *trace, const char *argument)
{
	if (strcmp(argument, "-") == 0)
		return load_file(trace, STDIN_FILENO, "stdin", false);
	if (names_collection(argument))
		return load_collection(trace, argument);
	return load_path(trace, argument, 0);
}

int trace_load(struct trace *trace, char *const *paths, size_t count, unsigned int keep)
{
	*trace = (struct trace){ .keep = keep };
	for (size_t i = 0; i < count; i++) {
		if (load_argument(trace, paths[i]))
			return -1;
	}
	if (trace_finish(trace)) {
		log_error("the events span more than 146 years, which is the limit");
		return -1;
	}
	trace_fuse_ranks(trace);
	return 0;
}

int trace_load_request(struct trace *trace, char *const *paths, size_t count, unsigned int keep,
		       const char *trace_id)
{
	if (trace_load(trace, paths, count, keep | (trace_id ? KEEP_ARGS : 0)))
		return -1;
	if (!trace_id || trace_focus(trace, trace_id))
		return 0;
	log_error("no region has a traceparent with the trace id %s", trace_id);
	return -1;
}
