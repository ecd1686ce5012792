/* SPDX-License-Identifier: MIT */
/* Datagrams with descriptors, for both the launcher and the library in the program. */
#ifndef ATRACE_INSTRUMENT_MESSAGE_H
#define ATRACE_INSTRUMENT_MESSAGE_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

#define MESSAGE_FDS 2

#pragma GCC visibility push(hidden)

/* Returns the address's length. */
socklen_t message_address(struct sockaddr_un *address, unsigned long long cookie);

bool message_send(int socket, const void *bytes, size_t size, const int *fds, size_t count,
		  int flags);

/* As recv(). Descriptors that did not come are -1. */
ssize_t message_receive(int socket, void *bytes, size_t size, int fds[MESSAGE_FDS], int flags);
void message_close(int fds[MESSAGE_FDS]);

#pragma GCC visibility pop

#endif
