/* SPDX-License-Identifier: MIT */
/* Reads those files of a device that are safe to read, with serial numbers masked. */
#ifndef ASIMOV_TOOL_SURVEY_H
#define ASIMOV_TOOL_SURVEY_H

#include <limits.h>

#include "sampler/discover.h"

struct survey_file {
	const struct asimov_node *node; /* NULL: @path is in the device's own folder */
	const char *path;
	const char *data; /* a NUL follows it */
	size_t length;
};

struct survey {
	const char *sysroot;
	const struct asimov_device *device;
	void (*visit)(struct survey *survey, const struct survey_file *file);
	bool found_asleep;
};

/* Lists the devices below @sysroot, or says why not. */
bool survey_discover(const char *sysroot, struct device_set *set);
/* @name is an id, or a class entry such as "card0". Says what there is if it fits none. */
const struct asimov_device *survey_choose(const struct device_set *set, const char *name);

/* Visits the files of the device and of its class entries, in a fixed order. */
void survey_device(struct survey *survey);
/* Visits one more file, named from the sysroot, under the name @as. */
void survey_other(struct survey *survey, const char *path, const char *as);
/* Whether @node's folder is in the device's, or is the device's. If so, @place says where. */
bool survey_place(const struct survey *survey, const struct asimov_node *node,
		  char place[PATH_MAX]);

/* file_rules.c: what asimov/specs/files.rules says. */
bool rule_applies(const char *rule, const char *path);
/* Calls @visit with each pattern of the "also" rules for @driver. */
void rule_for_each_also(const char *driver, void (*visit)(const char *pattern, void *cookie),
			void *cookie);
void rule_mask(const char *path, char *data, size_t length);

#endif
