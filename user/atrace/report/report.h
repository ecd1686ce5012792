/* SPDX-License-Identifier: MIT */
/* One HTML file: the page, its scripts, and the JSON that they draw. */
#ifndef ATRACE_REPORT_REPORT_H
#define ATRACE_REPORT_REPORT_H

#include "atrace/study.h"

struct report {
	const struct study *study;
	const char *title;
	const char *step; /* the path's; may be NULL */
	const struct trace *baseline; /* for the diff; may be NULL */
	const char *baseline_name;
};

void report_write(struct sink *sink, const struct report *report);

/* Moves @json into a script element, where no '<' may stand lest a name end the element. */
void report_emit(struct sink *sink, struct text *json);

/* drawings.c: the members "lanes", "flame" and "names". */
void report_write_drawings(struct sink *sink, const struct study *study);

#endif
