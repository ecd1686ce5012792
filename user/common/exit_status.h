/* SPDX-License-Identifier: MIT */
#ifndef COMMON_EXIT_STATUS_H
#define COMMON_EXIT_STATUS_H

/* Beside EXIT_SUCCESS and EXIT_FAILURE: a mistake in the arguments or the settings. */
#define EXIT_USAGE 2

#endif
