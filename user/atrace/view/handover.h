/* SPDX-License-Identifier: MIT */
/* Hands one file to one web page, over loopback, at an address that cannot be guessed. */
#ifndef ATRACE_VIEW_HANDOVER_H
#define ATRACE_VIEW_HANDOVER_H

#include <stdbool.h>
#include <stdint.h>

struct handover {
	/* The caller sets these. */
	int fd;
	const char *origin; /* of the only page that may read the file */
	uint16_t port; /* 0 picks a free one */

	char path[64];
	struct MHD_Daemon *daemon;
	bool delivered;
};

/* Sets @port and @path. Returns 0, or says what failed and returns -1. */
int handover_start(struct handover *handover);
/* Serves for at most @timeout_ms. Returns 0, or says what failed and returns -1. */
int handover_serve(struct handover *handover, int timeout_ms);
void handover_stop(struct handover *handover);

#endif
