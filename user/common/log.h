/* SPDX-License-Identifier: MIT */
/*
 * Messages for people. Each is one line on stderr, after the program's name,
 * with control bytes made harmless. Any thread may log, and errno is kept.
 */
#ifndef COMMON_LOG_H
#define COMMON_LOG_H

#include <stdarg.h>

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
};

/* The most detailed level shown; LOG_LEVEL_INFO until this is called. */
void log_set_level(enum log_level level);
const char *log_level_name(void);
/* Takes "error", "warning", "info" or "debug"; -EINVAL otherwise. */
int log_parse_level(const char *name, enum log_level *level);

void log_message(enum log_level level, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void log_vmessage(enum log_level level, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)

#endif
