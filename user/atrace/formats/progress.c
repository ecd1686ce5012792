// SPDX-License-Identifier: MIT
#include "atrace/formats/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/escape.h"

#define FIRST_AFTER_MS 500
#define EVERY_MS 100
#define CLEAR_LINE "\r\033[K"

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void progress_start(struct progress *progress, const char *name, uint64_t total)
{
	*progress = (struct progress){
		.name = basename(name),
		.total = total,
		.next_ms = now_ms() + FIRST_AFTER_MS,
		.enabled = isatty(STDERR_FILENO),
	};
}

void progress_advance(struct progress *progress, uint64_t bytes)
{
	struct text line = { 0 };

	progress->done += bytes;
	if (!progress->enabled || now_ms() < progress->next_ms)
		return;
	progress->next_ms = now_ms() + EVERY_MS;
	progress->shown = true;

	text_append(&line, CLEAR_LINE "Reading ");
	escape_terminal(&line, progress->name);
	text_printf(&line, ": %.0f MB", progress->done / 1e6);
	if (progress->total >= progress->done)
		text_printf(&line, ", %.0f%%", 100.0 * progress->done / progress->total);
	(void)fputs(text_string(&line), stderr);
	text_free(&line);
}

void progress_finish(struct progress *progress)
{
	if (progress->shown)
		(void)fputs(CLEAR_LINE, stderr);
}
