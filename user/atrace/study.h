/* SPDX-License-Identifier: MIT */
/* A trace with its ranks on one clock and its critical path: where several commands start. */
#ifndef ATRACE_STUDY_H
#define ATRACE_STUDY_H

#include "atrace/export/export.h"

struct study {
	struct trace trace;
	struct collectives collectives;
	struct rank_clock *clocks; /* by rank */
	struct path path;
};

/*
 * As trace_load_request() on the arguments that follow the options; @step is as for path_find(). Returns
 * an exit status, having said what failed. Either way, call study_free().
 */
int study_load(struct study *study, int argc, char **argv, unsigned int keep, const char *step,
	       const char *trace_id);
void study_free(struct study *study);

/* Replaces the file @path with what @write makes of the study. Returns an exit status. */
int study_export(const struct study *study, exporter *write, const char *path);

/* These refuse, with EXIT_USAGE, an output that is missing or would replace an input. */
int check_output(int argc, char **argv, const char *path);
int check_not_input(const char *command, const char *output, const char *input);
/* What a folder holds is known only once it is read. */
int check_not_rank(const char *command, const char *output, const struct trace *trace);

#define TRACE_ID_HELP \
	"      --trace-id ID   Only the request with this W3C trace id or traceparent\n"

/* Points @trace_id at the id in @argument, which it may change. Returns 0 or EXIT_USAGE. */
int take_trace_id(const char *command, char *argument, const char **trace_id);

/* Adds `, "dropped_events": N` to an open JSON object; or for people, a line if there are any. */
void write_json_dropped(const struct trace *trace, struct text *out);
void write_dropped(const struct trace *trace, struct text *out);

/* These free @sheet. The first adds `, "key": rows` to an open JSON object. */
void write_json_member(struct sheet *sheet, struct text *out);
void write_titled_table(struct sheet *sheet, size_t top, bool wide, struct text *out);

#endif
