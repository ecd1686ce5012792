/* SPDX-License-Identifier: MIT */
#ifndef CLI_BUNDLE_H
#define CLI_BUNDLE_H

/*
 * Packs what a bug report needs into the new file @path, or one named after the time
 * if that is NULL. Returns an exit status, having said what it did or what failed.
 */
int bundle_write(const char *path, const char *sysroot);

#endif
