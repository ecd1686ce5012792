/* SPDX-License-Identifier: MIT */
/* What the launcher tells the hooks. */
#ifndef ATRACE_HOOKS_ENVIRONMENT_H
#define ATRACE_HOOKS_ENVIRONMENT_H

/* The patterns of --symbol, with commas between. */
#define SYMBOLS_VARIABLE "ATRACE_SYMBOLS"
/* That of their labels. */
#define SYMBOL_CATEGORY "symbol"

#endif
