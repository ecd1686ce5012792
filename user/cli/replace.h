/* SPDX-License-Identifier: MIT */
#ifndef CLI_REPLACE_H
#define CLI_REPLACE_H

#include "common/text.h"

/*
 * Puts @text at @path for all to read, making its folders. A reader sees the old file or the new
 * one, whole. Returns an exit status, having said what failed.
 */
int replace_file(const char *path, const struct text *text);

#endif
