/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_RECORD_DEMANGLE_H
#define ATRACE_RECORD_DEMANGLE_H

/* A C++ or Rust symbol as people write it; any other as it is. Free the result. */
char *demangle(const char *symbol);

#endif
