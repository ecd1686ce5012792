/* SPDX-License-Identifier: MIT */
#ifndef COMMON_STREAMS_H
#define COMMON_STREAMS_H

/*
 * Keeps the numbers of closed standard streams from being given to other files,
 * which would then get the output. Using such a stream still fails with EBADF.
 */
void streams_reserve(void);

#endif
