// SPDX-License-Identifier: MIT
#include "common/log.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include "common/array.h"
#include "common/escape.h"

#define MESSAGE_SIZE 8192

static const char *const level_names[] = {
	[LOG_LEVEL_ERROR] = "error",
	[LOG_LEVEL_WARNING] = "warning",
	[LOG_LEVEL_INFO] = "info",
	[LOG_LEVEL_DEBUG] = "debug",
};

static _Atomic enum log_level shown_level = LOG_LEVEL_INFO;

void log_set_level(enum log_level level)
{
	shown_level = level;
}

const char *log_level_name(void)
{
	return level_names[shown_level];
}

int log_parse_level(const char *name, enum log_level *level)
{
	for (size_t i = 0; i < ARRAY_SIZE(level_names); i++) {
		if (strcmp(name, level_names[i]) == 0) {
			*level = i;
			return 0;
		}
	}
	return -EINVAL;
}

void log_vmessage(enum log_level level, const char *format, va_list args)
{
	char message[MESSAGE_SIZE];
	struct text line = { 0 };
	int saved_errno = errno;
	int length;

	if (level > shown_level)
		return;

	length = vsnprintf(message, sizeof(message), format, args);
	if (length < 0)
		return;
	length = (int)strlen(message);
	/* Callbacks from libraries bring their own newline. */
	if (length > 0 && message[length - 1] == '\n')
		message[length - 1] = '\0';

	escape_terminal(&line, program_invocation_short_name);
	text_append(&line, ": ");
	if (level == LOG_LEVEL_WARNING || level == LOG_LEVEL_DEBUG)
		text_printf(&line, "%s: ", level_names[level]);
	escape_terminal(&line, message);
	text_append_char(&line, '\n');

	/* One write, so that lines from several processes do not mix. */
	(void)fputs(line.failed ? "out of memory\n" : text_string(&line), stderr);
	text_free(&line);
	errno = saved_errno;
}

void log_message(enum log_level level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_vmessage(level, format, args);
	va_end(args);
}
