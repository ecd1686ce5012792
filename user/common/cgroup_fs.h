/* SPDX-License-Identifier: MIT */
/* The unified cgroup hierarchy. A cgroup is named by its path from the root, such as "/a/b". */
#ifndef COMMON_CGROUP_FS_H
#define COMMON_CGROUP_FS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts the name of each cgroup that `asicmon run` makes. */
#define JOB_CGROUP_PREFIX "asicmon-run-"

/* The path of @file in @cgroup, or of its directory for "". -ENOENT if nothing is mounted. */
int cgroup_file(char path[PATH_MAX], const char *cgroup, const char *file);
int cgroup_write(const char *cgroup, const char *file, const char *text);
int cgroup_move(const char *cgroup, pid_t pid);
/* Succeeds also if it exists. */
int cgroup_create(const char *cgroup);

int cgroup_of_process(pid_t pid, char cgroup[PATH_MAX]);
/* 0 if there is no such cgroup. */
uint64_t cgroup_to_id(const char *cgroup);
bool cgroup_from_id(uint64_t id, char cgroup[PATH_MAX]);
/* Whether @inner is @outer or lies below it. */
bool cgroup_contains(const char *outer, const char *inner);

#endif
