/* SPDX-License-Identifier: MIT */
/* Acting on files as another user. Without root there is nobody else to be, and these do nothing. */
#ifndef ATRACE_COLLECT_RIGHTS_H
#define ATRACE_COLLECT_RIGHTS_H

#include <sys/types.h>

#include "common/json_value.h"

/* Rights are {"uid", "gid", "groups"}, so that the spool can hold them. */
json_t *rights_of_user(uid_t uid);

/* Until rights_restore(), which must follow also after a failure. Returns -1 and sets errno. */
int rights_assume(const json_t *rights);
/* Keeps errno. */
void rights_restore(void);
/* For good, before exec. The program gets the capabilities in the mask @kept, if we have them. */
int rights_drop(const json_t *rights, uint64_t kept);

#endif
