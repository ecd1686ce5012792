/* SPDX-License-Identifier: MIT */
#ifndef COMMON_PREFIX_H
#define COMMON_PREFIX_H

#include <limits.h>

/* Of @relative in the tree that this program runs from, in bin/ or in libexec/asicmon/. */
int prefix_path(char path[PATH_MAX], const char *relative);

#endif
