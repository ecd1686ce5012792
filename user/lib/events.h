/* SPDX-License-Identifier: MIT */
/* The two sources behind an event stream. Each next() returns 1, 0 or -errno. */
#ifndef LIB_EVENTS_H
#define LIB_EVENTS_H

#include <asicmon.h>

struct asicmon_event {
	enum asicmon_event_type type;
	char device_id[ASICMON_ID_SIZE];
};

struct module_events;
struct run_dir_events;

/* Works before the module is loaded, too. */
int module_events_open(struct module_events **events);
void module_events_close(struct module_events *events);
int module_events_fd(const struct module_events *events);
int module_events_next(struct module_events *events, struct asicmon_event *event);

/* Works before the directory exists, too. */
int run_dir_events_open(const char *run_dir, struct run_dir_events **events);
void run_dir_events_close(struct run_dir_events *events);
int run_dir_events_fd(const struct run_dir_events *events);
int run_dir_events_next(struct run_dir_events *events, struct asicmon_event *event);

#endif
