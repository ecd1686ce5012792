/* SPDX-License-Identifier: MIT */
/* The agent's side of the run directory. */
#ifndef LIB_RUN_DIR_OWNER_H
#define LIB_RUN_DIR_OWNER_H

#include "section.h"

struct run_dir_owner;

/* Creates the directory if need be. -EBUSY if another agent has it. */
int run_dir_claim(const char *run_dir, struct run_dir_owner **owner);
void run_dir_release(struct run_dir_owner *owner);

/* Readers see the section whole or not at all, and leave any that it replaces. */
int run_dir_create(struct run_dir_owner *owner, const char *id, enum asicmon_section_kind kind,
		   const struct section_contents *contents, struct section **section);
/* Takes a section away, leaving @state for those who have it mapped. */
void run_dir_remove(struct run_dir_owner *owner, const char *id, enum asicmon_section_kind kind,
		    enum asicmon_section_state state);

#endif
