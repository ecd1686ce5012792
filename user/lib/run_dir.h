/* SPDX-License-Identifier: MIT */
/*
 * The agent's run directory, where it keeps the pages that the module does not:
 *
 *   devices/ID  the stand-in for the module's section
 *   metrics/ID  the agent section
 *   alive       locked for as long as the agent runs
 */
#ifndef LIB_RUN_DIR_H
#define LIB_RUN_DIR_H

#include <limits.h>

#include "host.h"

#define RUN_DIR_SYSTEM "/run/asicmon"
#define RUN_DIR_ALIVE "alive"

const char *run_dir_default(void);
/* With an empty @id, the folder of that kind. */
int run_dir_path(char path[PATH_MAX], const char *run_dir, enum asicmon_section_kind kind,
		 const char *id);
int run_dir_list(const char *run_dir, struct origin_list *list);
int run_dir_map(const char *run_dir, const char *id, enum asicmon_section_kind kind,
		struct section **section);
bool run_dir_has_agent(const char *run_dir);

#endif
