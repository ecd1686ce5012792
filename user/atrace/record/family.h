/* SPDX-License-Identifier: MIT */
/* The threads that a running process and its descendants have. */
#ifndef ATRACE_RECORD_FAMILY_H
#define ATRACE_RECORD_FAMILY_H

#include <sys/types.h>

#include "atrace/model/memory.h"

struct relative {
	pid_t pid, tid;
};

struct family {
	VECTOR(struct relative) threads; /* a process's are together, and @pid's first */
};

typedef void family_visitor(void *context, pid_t pid);

/* Both leave out this process. Free threads.at. */
void family_find(struct family *family, pid_t pid);
/* Visits each process before its children are listed. */
void family_visit(pid_t pid, family_visitor *visit, void *context);

#endif
